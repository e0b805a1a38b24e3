"""The routes that need no key: signing in and out, and the page's own three files."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from formwork.api.console import door
from formwork.api.console.door import ROOT
from formwork.api.console.rendering import asset
from formwork.api.console.route import OpenRoute, form_of, sign_in_page
from formwork.errors import AuthenticationError, RequestError

_MAX_BYTES = 16_384

router = APIRouter(prefix=ROOT, route_class=OpenRoute)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    """Anyone can send this, so it must be cheap to refuse."""
    if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_BYTES:
        raise RequestError(f"The sign-in form needs a stated length of at most {_MAX_BYTES:,} bytes.")
    form = await form_of(request)
    wanted = form.get("then", "")
    response = RedirectResponse(wanted if wanted.startswith(f"{ROOT}/") else ROOT, 303)
    try:
        door.open_session(request, form.get("key", ""), response)
    except AuthenticationError:
        return sign_in_page(request, wanted, refused=True)
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = RedirectResponse(ROOT, 303)
    door.close_session(request, response)
    return response


@router.get("/console.css")
async def styles() -> Response:
    return asset("console.css", "text/css")


@router.get("/console.js")
async def script() -> Response:
    return asset("console.js", "text/javascript")


@router.get("/icon.svg")
async def icon() -> Response:
    return asset("icon.svg", "image/svg+xml")
