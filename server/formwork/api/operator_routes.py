"""Liveness, readiness and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from formwork.api.access import require_admin
from formwork.api.route import KeyedRoute, caller_of, service_of

public = APIRouter()
keyed = APIRouter(route_class=KeyedRoute)


@public.get("/live")
async def live() -> dict[str, str]:
    """200 whenever the server responds, whatever the state of its models: a restart would not mend those."""
    return {"status": "ok"}


@public.get("/health", responses={503: {"description": "The models are loading, or down."}})
async def health(request: Request) -> Response:
    """200 once every local model has loaded or failed, and some model can answer. It needs no key, so it names none."""
    service = service_of(request)
    rungs = {"primary": service.engines[0], "fallback": service.fallback}
    states = {level: engine.state for level, engine in rungs.items() if engine}
    status = "ok" if service.can_answer else "down" if service.started else "loading"
    body = {"status": status, **states, "ledger": "failing" if service.ledger.problem else "ok"}
    return JSONResponse(body, 200 if service.can_answer else 503)


@keyed.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    require_admin(caller_of(request), "/metrics")
    return Response(service_of(request).metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
