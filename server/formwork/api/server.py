"""Builds the web application and runs it."""

import asyncio
import gc
import logging
import math
import resource
import signal
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.types import Lifespan

from formwork.api import console, feedback_routes, openai_routes, operator_routes
from formwork.api.access import Access
from formwork.api.connection import Connection
from formwork.api.errors import install_error_handlers
from formwork.api.load import Load, Shares
from formwork.api.rate_limit import RateLimit
from formwork.api.request_log import RequestLog
from formwork.api.shapes import FAILURES
from formwork.app.http_settings import HttpSettings
from formwork.app.service import Service
from formwork.app.settings import Settings, is_loopback
from formwork.engine.protocol import Engine
from formwork.errors import StartupError
from formwork.logs import log_as_json

log = logging.getLogger(__name__)

YOUNG_OBJECTS = 20_000  # between collections; at the default of 700, they walk the requests under way many times
SPARE_FILES = 1024  # for the ledger, engines and remote models


def create_app(service: Service, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    # FastAPI's own page for the description loads scripts from other hosts, and Swagger's badge calls on one.
    app: FastAPI = FastAPIOffline(
        title="Formwork",
        version=version("formwork"),
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service
    app.state.access = Access(service.settings)
    app.state.rate_limit = RateLimit(service.settings.requests_per_minute)
    app.state.created = int(time.time())
    for keyed in (openai_routes.asking, openai_routes.router, feedback_routes.router, operator_routes.keyed):
        app.include_router(keyed, responses=FAILURES)
    app.include_router(operator_routes.public)
    app.include_router(console.router)
    install_error_handlers(app)
    app.add_middleware(Shares, Load(service.settings))
    app.add_middleware(RequestLog, service.settings.http.log_requests, service.metrics.refusals)
    if origins := service.settings.allowed_origins:
        app.add_middleware(CORSMiddleware, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"])
    return app


def server_for(app: FastAPI, settings: HttpSettings) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=partial(Connection, settings),  # type: ignore[arg-type]
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=math.ceil(settings.client_seconds),
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )
    return uvicorn.Server(config)


def serve(settings: Settings, engines: list[Engine] | None = None) -> None:
    """Run until a signal. The port opens before the models load, so that /health can say that they are loading."""
    with _listen(settings) as listener:
        _allow_open_files(settings.http.max_connections + SPARE_FILES)
        log_as_json()
        service = Service(settings, engines)
        log_as_json()  # again, as transformers has now set up a log of its own
        failures: list[Exception] = []

        async def load() -> None:
            try:
                await service.start()
                gc.freeze()  # or each full collection walks all of transformers, and stalls every request
                # Old garbage, such as evicted schemas, would otherwise wait for a hundred such collections.
                gc.set_threshold(YOUNG_OBJECTS, 0, 0)
                log.info("Serving on %s/v1", _url(listener))
            except Exception as error:
                failures.append(error)
                server.should_exit = True

        @asynccontextmanager
        async def lifespan(_: FastAPI) -> AsyncIterator[None]:
            loading = asyncio.create_task(load())
            yield
            loading.cancel()
            with suppress(asyncio.CancelledError):
                await loading
            await service.close()

        server = server_for(create_app(service, lifespan), settings.http)
        # uvicorn raises the signal again once it has shut down, which would make a clean exit look like a kill.
        signal.signal(signal.SIGTERM, server.handle_exit)
        server.run([listener])
    if failures:
        raise failures[0]


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    if not is_loopback(host) and not settings.api_key:
        raise StartupError(f"Serving on {host} needs an API key: set FORMWORK_API_KEY.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise StartupError(f"Cannot listen on {host}:{port}: {error.strerror}.") from error


def _allow_open_files(wanted: int) -> None:
    """The usual soft limit, 1,024, is less than one model's queue."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard))


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
