"""Gives each request its id, and logs how it ended."""

import asyncio
import logging
import time
from collections.abc import Awaitable

from prometheus_client import Counter
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from formwork.api.errors import ShutDownError, error_response
from formwork.api.reply import new_id
from formwork.logs import request_id

log = logging.getLogger(__name__)

CLIENT_LEFT = 499  # as nginx logs it
_ID_PREFIXES = {"/v1/chat/completions": "chatcmpl-", "/v1/responses": "resp_", "/v1/completions": "cmpl-"}


class RequestLog:
    """Middleware. It logs the route's pattern, since a path or a query holds whatever the caller put there."""

    def __init__(self, app: ASGIApp, enabled: bool, refusals: Counter) -> None:
        self._app, self._enabled, self._refusals = app, enabled, refusals

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), CLIENT_LEFT

        def noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        scope["request_id"] = new_id(_ID_PREFIXES.get(scope["path"], "req_"))
        token = request_id.set(scope["request_id"])
        try:
            await self._app(scope, receive, noting_status)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:  # by uvicorn, once the time to shut down has run out
            if status == CLIENT_LEFT:
                response = error_response(ShutDownError("The server shut down before it could answer."))
                await response(scope, receive, noting_status)
        except Exception as error:
            log.exception("The request failed")
            if status == CLIENT_LEFT:
                await error_response(error)(scope, receive, noting_status)
        finally:
            if status >= 400:
                self._refusals.labels(status).inc()
            is_poll = scope["method"] == "GET" and status < 400
            if self._enabled and not is_poll:
                _log(scope, status, time.perf_counter() - began)
            request_id.reset(token)


def _log(scope: Scope, status: int, seconds: float) -> None:
    route, caller = scope.get("route"), scope.get("state", {}).get("caller")
    fields = {
        "method": scope["method"],
        "route": route and route.path,
        "status": status,
        "ms": round(seconds * 1000, 1),
        "tenant": caller and caller.tenant,
    }
    log.info("request", extra={"fields": fields})
