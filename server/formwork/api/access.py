"""Who may call, and under which tenant's name."""

import hashlib
import hmac
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from formwork.app.settings import Settings, is_loopback
from formwork.errors import AuthenticationError, ForbiddenError


@dataclass(frozen=True)
class Caller:
    tenant: str
    is_admin: bool


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keyless = not settings.api_key
        self._origins = settings.allowed_origins
        self._anonymous = Caller("anonymous", is_admin=settings.admin_key is None)
        self._callers = [
            (_digest(key.get_secret_value().encode()), Caller(f"key-{number}", is_admin=False))
            for number, key in enumerate(settings.api_key, 1)
        ]
        if settings.admin_key:
            self._callers.append((_digest(settings.admin_key.get_secret_value().encode()), Caller("admin", True)))

    def caller(self, headers: Headers) -> Caller:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        offered = _digest(key.strip().encode("latin-1"))
        # Every key is compared, as digests of one length, so that timing tells nothing of any.
        matches = [caller for digest, caller in self._callers if hmac.compare_digest(digest, offered)]
        if matches and scheme.lower() == "bearer":
            return matches[0]
        if not self._keyless:
            raise AuthenticationError("Send a valid API key, as `Authorization: Bearer KEY`.")
        self._refuse_foreign_pages(headers)
        return self._anonymous

    def _refuse_foreign_pages(self, headers: Headers) -> None:
        """Any page in the operator's browser can reach loopback, directly or by pointing its own name at it."""
        host = headers.get("host", "")
        if not _names_loopback(host):
            raise ForbiddenError("Without an API key, this server answers only as localhost.")
        if headers.get("origin") not in (None, f"http://{host}", *self._origins):
            raise ForbiddenError("Without an API key, a web page needs its origin listed in `allowed_origins`.")


def require_admin(caller: Caller, what: str) -> None:
    if not caller.is_admin:
        raise ForbiddenError(f"{what} needs the admin key.")


@lru_cache(maxsize=16)
def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
