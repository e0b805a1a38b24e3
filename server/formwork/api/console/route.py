"""What happens around every handler of the page."""

from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from formwork.api.console import door
from formwork.api.console.rendering import HEADERS, page
from formwork.api.errors import error_response
from formwork.api.route import StrictRequest
from formwork.errors import AuthenticationError, FormworkError, RequestError

_MAX_FIELDS = 20


class OpenRoute(APIRoute):
    """For signing in, and for what that page needs. Errors come as pages."""

    def check(self, request: Request) -> None:
        door.refuse_other_sites(request)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            try:
                self.check(request)
                response = await handle(request)
            except RequestValidationError as error:
                problem = error.errors()[0]
                response = _error_page(request, RequestError(f"{problem['loc'][1]}: {problem['msg']}."))
            except FormworkError as error:
                response = _error_page(request, error)
            except ClientDisconnect:
                response = Response(status_code=499)
            response.headers.update(HEADERS)
            return response

        return checked


class AdminRoute(OpenRoute):
    def check(self, request: Request) -> None:
        super().check(request)
        door.admit(request)


async def form_of(request: Request) -> dict[str, str]:
    """A browser sends each line break as CRLF, which is not what was typed."""
    body = await StrictRequest(request.scope, request.receive).body()
    try:
        fields = parse_qsl(body.decode(), errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError as error:
        raise RequestError(f"The form cannot be read: {error}.") from error
    return {name: value.replace("\r\n", "\n") for name, value in fields}


def sign_in_page(request: Request, then: str, refused: bool) -> Response:
    response = page(request, "sign_in.html", 401, then=then, refused=refused)
    response.headers["www-authenticate"] = "Bearer"
    return response


def _error_page(request: Request, error: FormworkError) -> Response:
    if isinstance(error, AuthenticationError):
        here = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return sign_in_page(request, then=here if request.method == "GET" else "", refused=False)
    return page(request, "error.html", error_response(error).status_code, message=str(error))
