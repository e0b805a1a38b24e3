"""Maps the error tree to HTTP, in OpenAI's error shape."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from formwork import errors
from formwork.logs import request_id


class HeadersTooLargeError(errors.RequestError):
    code = "headers_too_large"


class SlowRequestError(errors.RequestError):
    code = "request_timeout"


class ShutDownError(errors.FormworkError):
    code = "shutting_down"


STATUSES: dict[type[BaseException], int] = {
    errors.RequestError: 400,
    errors.AuthenticationError: 401,
    errors.ForbiddenError: 403,
    errors.UnknownModelError: 404,
    errors.UnknownGrammarError: 404,
    errors.UnknownReplyError: 404,
    SlowRequestError: 408,
    errors.BodyTooLargeError: 413,
    errors.OverloadedError: 429,
    errors.RateLimitError: 429,
    HeadersTooLargeError: 431,
    errors.EngineError: 502,
    errors.InvalidAnswerError: 502,
    errors.EngineUnavailableError: 503,
    errors.StartupError: 503,
    errors.GrammarFileError: 503,
    errors.LedgerUnavailableError: 503,
    ShutDownError: 503,
    errors.EngineTimeoutError: 504,
}


def error_body(error: Exception) -> dict[str, Any]:
    if not isinstance(error, errors.FormworkError):
        error = errors.FormworkError("The server failed; its log has the cause.")
    return _body(_status(error), str(error), error.code, getattr(error, "param", None))


def error_response(error: Exception) -> JSONResponse:
    headers = _identity()
    if isinstance(error, errors.OverloadedError | errors.RateLimitError):
        headers["retry-after"] = str(math.ceil(error.retry_after))
    elif isinstance(error, errors.AuthenticationError):
        headers["www-authenticate"] = "Bearer"
    elif isinstance(error, errors.EngineError | errors.InvalidAnswerError):
        headers["x-should-retry"] = "false"  # the ladder has already tried all that a retry would
    return JSONResponse(error_body(error), _status(error), headers)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.FormworkError)
    async def on_error(_: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def on_invalid_body(_: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        return error_response(request_error(problem["loc"][1:], problem))

    @app.exception_handler(HTTPException)
    async def on_http_error(request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, errors.FormworkError):  # FastAPI wraps whatever reading the body raises
            return error_response(error.__cause__)
        message = f"{error.detail}: {request.method} {request.url.path}"
        headers = _identity() | dict(error.headers or {})
        return JSONResponse(_body(error.status_code, message, "invalid_request"), error.status_code, headers)


def request_error(place: Sequence[str | int], problem: Mapping[str, Any]) -> errors.RequestError:
    """From one of pydantic's errors, at this place in the body."""
    param = ".".join(str(step)[:200] for step in place)
    cause = "Formwork does not support this field" if problem["type"] == "extra_forbidden" else problem["msg"]
    return errors.RequestError(f"{param or 'The body'}: {cause.removeprefix('Value error, ')}.", param or None)


def _identity() -> dict[str, str]:
    return {"x-request-id": request} if (request := request_id.get()) else {}


def _status(error: Exception) -> int:
    return next((STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), 500)


def _body(status: int, message: str, code: str, param: str | None = None) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}
