"""Sends what the ladder yields for a request's choices as one response, whole or streamed."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress

from fastapi.responses import JSONResponse, Response, StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from formwork.api.errors import error_response
from formwork.api.reply import Reply, lowest
from formwork.api.streaming import while_connected
from formwork.ask import Ask
from formwork.errors import FormworkError
from formwork.ladder import Ladder
from formwork.outcome import Answer, Delta

log = logging.getLogger(__name__)

Output = tuple[int, Delta | Answer]  # of the choice with this index


class AnswerResponse(Response):
    """Its status waits for each choice's first output, so that a failure before then gets a real error status."""

    def __init__(self, ladder: Ladder, asks: Sequence[Ask], reply: Reply) -> None:
        super().__init__()
        self._asks = asks
        self._outputs = _outputs(ladder, asks) if len(asks) > 1 else _only_outputs(ladder, asks[0])
        self._reply = reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            await while_connected(receive, self._send(scope, receive, send))

    async def _send(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._outputs):
            response = await self._response()
            response.headers["x-request-id"] = self._asks[0].id
            if isinstance(response, StreamingResponse):
                await response.stream_response(send)
            else:
                await response(scope, receive, send)

    async def _response(self) -> Response:
        early: list[Output] = []
        waiting = set(range(len(self._asks)))
        try:
            while waiting:
                early.append(await anext(self._outputs))
                waiting.discard(early[-1][0])
        except FormworkError as error:
            return error_response(error)
        headers: dict[str, str] = {"x-formwork-level": lowest(item.level for _, item in early)}
        if not self._asks[0].stream:
            answers = [item for _, item in sorted(early) if isinstance(item, Answer)]
            return JSONResponse(self._reply.whole(answers), headers=headers)
        headers |= {"cache-control": "no-cache", "x-accel-buffering": "no"}
        return StreamingResponse(self._events(early), headers=headers, media_type="text/event-stream")

    async def _events(self, early: list[Output]) -> AsyncIterator[bytes]:
        yield b"".join(event for output in early for event in self._reply.events(*output))
        try:
            async for output in self._outputs:
                yield b"".join(self._reply.events(*output))
        except Exception as error:
            if not isinstance(error, FormworkError):
                log.exception("The stream failed")
            yield self._reply.failure(error)


async def _only_outputs(ladder: Ladder, ask: Ask) -> AsyncGenerator[Output]:
    async with aclosing(ladder.answer(ask)) as items:
        async for item in items:
            yield 0, item


async def _outputs(ladder: Ladder, asks: Sequence[Ask]) -> AsyncGenerator[Output]:
    """All choices are answered at once, and the first failure ends them all."""
    queue: asyncio.Queue[Output | Exception] = asyncio.Queue(maxsize=1)

    async def answer(choice: int) -> None:
        try:
            async with aclosing(ladder.answer(asks[choice])) as items:
                async for item in items:
                    await queue.put((choice, item))
        except Exception as error:
            await queue.put(error)

    tasks, left = [asyncio.create_task(answer(choice)) for choice in range(len(asks))], len(asks)
    try:
        while left:
            if isinstance(output := await queue.get(), Exception):
                raise output
            left -= isinstance(output[1], Answer)
            yield output
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
