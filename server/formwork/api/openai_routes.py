"""The routes under /v1. Those that ask a model differ only in their wire format."""

from typing import Any

from fastapi import APIRouter, Request, Response, Security
from fastapi.security import HTTPBearer

from formwork.api import shapes
from formwork.api.access import require_admin
from formwork.api.answering import AnswerResponse
from formwork.api.chat_reply import ChatReply
from formwork.api.chat_request import ChatRequest
from formwork.api.completion_reply import CompletionReply
from formwork.api.completion_request import CompletionRequest
from formwork.api.request import ChoicesRequest, ModelRequest
from formwork.api.responses_reply import ResponsesReply
from formwork.api.responses_request import ResponsesRequest
from formwork.api.route import AskingRoute, KeyedRoute, caller_of, service_of, share_of
from formwork.ask import Ask
from formwork.errors import StartupError, UnknownModelError

_OR_EVENTS: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The answer, or with `stream` its server-sent events.",
        "content": {"text/event-stream": {"schema": {"type": "string"}}},
        "headers": {name: {"schema": {"type": "string"}} for name in ("x-request-id", "x-formwork-level")},
    }
}

# The dependency only describes the key. KeyedRoute checks it.
_KEY = [Security(HTTPBearer(auto_error=False))]
asking = APIRouter(prefix="/v1", route_class=AskingRoute, dependencies=_KEY)
router = APIRouter(prefix="/v1", route_class=KeyedRoute, dependencies=_KEY)


@asking.post("/chat/completions", response_model=shapes.ChatCompletion, responses=_OR_EVENTS)
async def create_chat_completion(body: ChatRequest, request: Request) -> Response:
    asks = _admitted(body, request)
    return AnswerResponse(service_of(request).ladder, asks, ChatReply(body, asks))


@asking.post("/responses", response_model=shapes.ModelResponse, responses=_OR_EVENTS)
async def create_response(body: ResponsesRequest, request: Request) -> Response:
    asks = _admitted(body, request)
    return AnswerResponse(service_of(request).ladder, asks, ResponsesReply(body, asks))


@asking.post("/completions", response_model=shapes.Completion, responses=_OR_EVENTS)
async def create_completion(body: CompletionRequest, request: Request) -> Response:
    asks = _admitted(body, request)
    return AnswerResponse(service_of(request).ladder, asks, CompletionReply(body, asks))


@router.get("/models")
async def list_models(request: Request) -> shapes.ModelList:
    """The primary, the fallback, and then the aliases that are not patterns."""
    service = service_of(request)
    aliases = [alias for alias in service.settings.aliases if set(alias).isdisjoint("*?[")]
    names = dict.fromkeys([*(engine.model for engine in service.engines), *aliases])
    return {"object": "list", "data": [_card(name, request) for name in names]}


@router.get("/models/{name:path}")
async def retrieve_model(name: str, request: Request) -> shapes.ModelCard:
    service = service_of(request)
    models = [engine.model for engine in service.engines]
    if service.model_for(name) not in models:
        raise UnknownModelError(f"There is no model {name!r}; this server has {', '.join(models)}.", "model")
    return _card(name, request)


def _admitted(body: ModelRequest, request: Request) -> list[Ask]:
    service, caller = service_of(request), caller_of(request)
    if body.formwork.fail:
        require_admin(caller, "formwork.fail")
    if not service.started:
        raise StartupError("The models are still loading.")
    share = share_of(request)
    share.repeat(body.n if isinstance(body, ChoicesRequest) else 1)
    asks = body.asks(request.scope["request_id"], caller.tenant, service.model_for(body.model))
    share.enter(len(asks))
    request.app.state.rate_limit.spend(caller, len(asks))
    return asks


def _card(name: str, request: Request) -> shapes.ModelCard:
    return {"id": name, "object": "model", "created": request.app.state.created, "owned_by": "formwork"}
