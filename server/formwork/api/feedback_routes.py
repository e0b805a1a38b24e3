"""Callers' feedback on a reply, which a rollout takes as evidence."""

from typing import Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from formwork.api.route import KeyedRoute, caller_of, service_of
from formwork.ledger.feedback import Rating

router = APIRouter(prefix="/v1", route_class=KeyedRoute, dependencies=[Security(HTTPBearer(auto_error=False))])

# Threads of its own, so that waiting for unknown ids cannot starve /metrics and the operator's page.
_THREADS = CapacityLimiter(8)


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
    await to_thread.run_sync(service_of(request).rollouts.rate, body.id, caller.tenant, body.rating, limiter=_THREADS)
    return RecordedFeedback(id=body.id, rating=body.rating)
