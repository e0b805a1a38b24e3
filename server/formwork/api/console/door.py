"""Who may use the page: the admin key or a session opened with it, and never another site's page."""

import hmac
import time

from fastapi import Request, Response
from starlette.datastructures import Headers

from formwork.api.route import service_of
from formwork.errors import AuthenticationError, ForbiddenError

ROOT = "/console"
SESSION_SECONDS = 12 * 3600


def refuse_other_sites(request: Request) -> None:
    """A browser names the origin of every form that it posts, and of every answer that a script could read.

    `allowed_origins` opens the API to a page, not this. A proxy may rewrite Host, so the browser's own word goes first.
    """
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if origin is None:
        return
    if not (site == "same-origin" if site else origin.partition("://")[2] == request.headers.get("host")):
        raise ForbiddenError("The operator's page takes no requests from other sites.")


def admit(request: Request) -> None:
    """An `AuthenticationError` means that signing in would help."""
    if not has_session(request):
        _require_admin(request, request.headers)


def has_session(request: Request) -> bool:
    offered = request.cookies.get(_cookie_name(request), "")
    ends = offered.partition(".")[0]
    token = _token(request, ends)
    return token is not None and hmac.compare_digest(offered.encode(), token.encode()) and time.time() < int(ends)


def open_session(request: Request, key: str, response: Response) -> None:
    offered = Headers(raw=[(b"authorization", f"Bearer {key}".encode()), *request.headers.raw])
    _require_admin(request, offered)
    if token := _token(request, str(int(time.time()) + SESSION_SECONDS)):
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_cookie_name(request), token, path=ROOT, secure=secure, httponly=True, samesite="lax")


def close_session(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie_name(request), path=ROOT)


def _require_admin(request: Request, headers: Headers) -> None:
    settings = service_of(request).settings
    if settings.api_key and not settings.admin_key:
        raise ForbiddenError("This server has API keys and no admin key. Set FORMWORK_ADMIN_KEY to use this page.")
    if not request.app.state.access.caller(headers).is_admin:
        raise AuthenticationError("The operator's page needs the admin key.")


def _token(request: Request, ends: str) -> str | None:
    """Signed, not stored: it holds on every server that has the same key, and ends when the key is changed."""
    key = service_of(request).settings.admin_key
    if key is None:
        return None
    return f"{ends}.{hmac.digest(key.get_secret_value().encode(), f'console until {ends}'.encode(), 'sha256').hex()}"


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between a host's ports, and two servers there must not sign each other out."""
    return f"formwork_console_{service_of(request).settings.port}"
