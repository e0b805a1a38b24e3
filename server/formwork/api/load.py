"""What the server takes on at once. The rest is shed before it costs anything."""

from starlette.types import ASGIApp, Receive, Scope, Send

from formwork.app.settings import Settings
from formwork.engine.settings import ModelSettings
from formwork.errors import BodyTooLargeError, OverloadedError

MB = 2**20
REMOTE_PLACES = 1024  # a remote model does not say how long its queue is
HEAVY_BYTES = MB // 4


class Load:
    """The answers under way, and about how much memory their requests hold."""

    def __init__(self, settings: Settings) -> None:
        rungs = [rung for rung in (settings.primary, settings.fallback, *settings.models.values()) if rung]
        places = (r.max_running + r.max_queued if isinstance(r, ModelSettings) else REMOTE_PLACES for r in rungs)
        self.max_answers = settings.http.max_requests or sum(places)
        self.max_bytes = int(settings.http.max_held_mb * MB)
        self.answers = self.bytes = 0


class Share:
    """One request's part of the load. A request that is alone is never shed."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._answers = self._bytes = self._body_bytes = 0

    def hold(self, size: int) -> None:
        """Heavy requests get only half of the memory, so that they cannot shut out the rest."""
        load = self._load
        if load.bytes - self._bytes >= (load.max_bytes // 2 if self._bytes + size > HEAVY_BYTES else load.max_bytes):
            raise OverloadedError("The server holds as many requests as its memory allows.")
        self._bytes += size
        load.bytes += size

    def hold_body(self, size: int) -> None:
        self.hold(size)
        self._body_bytes += size

    def repeat(self, times: int) -> None:
        """Each choice makes its own copy of the prompt's text. The parsed schemas and messages are shared."""
        if times > 1 and self._body_bytes * times > self._load.max_bytes // 8:
            raise BodyTooLargeError(f"This request is too large for {times} choices. Ask for fewer at once.", "n")
        self.hold(self._body_bytes * (times - 1))

    def require_room(self, answers: int) -> None:
        load = self._load
        if load.answers and load.answers + answers > load.max_answers:
            raise OverloadedError(f"The server's queue of {load.max_answers} requests is full.")

    def enter(self, answers: int) -> None:
        self.require_room(answers)
        self._answers += answers
        self._load.answers += answers

    def release(self) -> None:
        self._load.answers -= self._answers
        self._load.bytes -= self._bytes


class Shares:
    """Middleware that gives each request its share, until its reply has gone out."""

    def __init__(self, app: ASGIApp, load: Load) -> None:
        self._app, self._load = app, load

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        share = scope["share"] = Share(self._load)
        try:
            await self._app(scope, receive, send)
        finally:
            share.release()
