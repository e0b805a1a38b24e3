"""Server-sent events, and stopping work when the client leaves."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import pydantic_core
from starlette.requests import ClientDisconnect
from starlette.types import Receive

T = TypeVar("T")

DONE = b"data: [DONE]\n\n"


def event(data: dict[str, Any]) -> bytes:
    # ASCII only, since some clients also end a line at U+2028 or U+0085.
    return b"data: %b\n\n" % pydantic_core.to_json(data, ensure_ascii=True)


async def while_connected(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Cancel the work as soon as the client leaves, even if nothing is being sent. The body must have been read."""
    working = asyncio.create_task(work)
    leaving = asyncio.ensure_future(receive())
    leaving.add_done_callback(lambda _: working.cancel())
    try:
        return await working
    except asyncio.CancelledError:
        if leaving.done():
            raise ClientDisconnect from None
        raise
    finally:
        leaving.cancel()
