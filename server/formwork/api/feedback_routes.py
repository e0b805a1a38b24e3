"""Callers' feedback on a reply, which a rollout takes as evidence."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from formwork.api.route import KeyedRoute, caller_of, service_of
from formwork.errors import UnknownReplyError
from formwork.ledger.feedback import Rating

router = APIRouter(prefix="/v1", route_class=KeyedRoute, dependencies=[Security(HTTPBearer(auto_error=False))])

WAITS_S = (0.15, 0.3, 0.6, 1.2)  # a reply goes out before its row is written, perhaps by another server
_THREADS = CapacityLimiter(4)  # so that a flood of feedback leaves threads and connections for the rest


class Feedback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,128}$", description="The reply's `id`.")
    rating: Rating


class RecordedFeedback(Feedback):
    object: Literal["feedback"] = "feedback"


@router.post("/feedback")
async def rate_reply(body: Feedback, request: Request) -> RecordedFeedback:
    """Rate a reply that the same API key got. A later rating replaces an earlier one."""
    caller = caller_of(request)
    request.app.state.rate_limit.spend(caller, 1)
    await _patiently(partial(service_of(request).rollouts.rate, body.id, caller.tenant, body.rating))
    return RecordedFeedback(id=body.id, rating=body.rating)


async def _patiently(record: Callable[[], None]) -> None:
    for wait in WAITS_S:
        with suppress(UnknownReplyError):
            return await to_thread.run_sync(record, limiter=_THREADS)
        await asyncio.sleep(wait)
    return await to_thread.run_sync(record, limiter=_THREADS)
