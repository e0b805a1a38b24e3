"""What happens to every keyed request before its handler runs."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from formwork.api import json_body
from formwork.api.access import Caller
from formwork.api.errors import request_error
from formwork.api.load import MB, Share
from formwork.app.service import Service
from formwork.errors import BodyTooLargeError

T = TypeVar("T")

VALUE_BYTES = 100  # about what a parsed JSON value takes
BULKY_BYTES = 64 << 10
# Bulky bodies queue here, so that they hold up neither the event loop nor the threads that other requests need.
_BULKY = ThreadPoolExecutor(2, "bulky")


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


def share_of(request: Request) -> Share:
    share: Share = request.scope["share"]
    return share


class StrictRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await self._received()
        return self._body

    async def json(self) -> Any:
        return await self._read(await self.body(), json_body.parse)

    async def validated(self, model: type[BaseModel]) -> BaseModel:
        """Neither the bytes nor their JSON are kept."""
        try:
            return await self._read(await self._received(), lambda body: model.model_validate(json_body.parse(body)))
        except ValidationError as error:
            problem = error.errors(include_url=False)[0]
            raise request_error(problem["loc"], problem) from None

    async def _received(self) -> bytes:
        limit_mb, parts, size = service_of(self).settings.max_body_mb, [], 0
        announced = int(self.headers.get("content-length", 0))
        if announced <= limit_mb * MB:
            async for part in self.stream():
                if (size := size + len(part)) > limit_mb * MB:
                    break
                share_of(self).hold_body(len(part))
                parts.append(part)
            else:
                return b"".join(parts)
        raise BodyTooLargeError(f"The body is larger than {limit_mb:g} MB.")

    async def _read(self, body: bytes, reader: Callable[[bytes], T]) -> T:
        share_of(self).hold(VALUE_BYTES * await _worked_out(json_body.count_values, body))
        return await _worked_out(reader, body)


async def _worked_out(work: Callable[[bytes], T], body: bytes) -> T:
    if len(body) < BULKY_BYTES:
        return work(body)
    return await asyncio.get_running_loop().run_in_executor(_BULKY, work, body)


class KeyedRoute(APIRoute):
    """Checks the key before it reads the body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = self._handler()

        async def checked(request: Request) -> Response:
            request.state.caller = request.app.state.access.caller(request.headers)
            return await handle(request)

        return checked

    def _handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            # `curl -d` labels JSON as a form, and no route takes anything but JSON.
            headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            scope = {**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}
            return await handle(StrictRequest(scope, request.receive))

        return as_json


class AskingRoute(KeyedRoute):
    """For an endpoint of `(body, request)` that asks a model. FastAPI would validate any body on the event loop."""

    def _handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        model = self.endpoint.__annotations__["body"]

        async def handle(request: Request) -> Response:
            share_of(request).require_room(1)
            body = await StrictRequest(request.scope, request.receive).validated(model)
            response: Response = await self.endpoint(body, request)
            return response

        return handle
