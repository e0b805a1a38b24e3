"""A decoder in a process of its own, which is restarted if it dies or stalls."""

import asyncio
import itertools
import logging
import signal
import time
from collections.abc import AsyncGenerator
from contextlib import suppress

from formwork.engine.decoder import DecodeRequest, Update
from formwork.engine.process.child import Child
from formwork.engine.process.link import Cancel, Ready, Submit
from formwork.engine.protocol import EngineState
from formwork.engine.settings import ModelSettings
from formwork.errors import EngineError, EngineUnavailableError, FormworkError, StartupError

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.5
FIRST_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.5, 60.0


class DecoderProcess:
    def __init__(self, entry_point: str, settings: ModelSettings) -> None:
        self.state: EngineState = "loading"
        self.context_length = 0
        self.summary = ""  # what the engine, device and dtype came to, once it has loaded
        self.loads = settings  # what the process is given, which may name the model by its folder
        self._entry_point = entry_point
        self._settings = settings
        self._child: Child | None = None
        self._ids = itertools.count()
        # None in an inbox is a heartbeat.
        self._inboxes: dict[int, asyncio.Queue[Update | FormworkError | None]] = {}
        self._last_heartbeat = 0.0
        self._supervisor: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    async def start(self) -> None:
        try:
            child = await self._launch()
        except StartupError:
            self.state = "failed"
            raise
        self._supervisor = asyncio.create_task(self._supervise(child))

    async def close(self) -> None:
        if self._supervisor:
            self._supervisor.cancel()
            with suppress(asyncio.CancelledError):
                await self._supervisor
        await self._take_down("was shut down")

    async def decode(self, request: DecodeRequest) -> AsyncGenerator[Update]:
        child = self._child
        if self.state != "ready" or child is None:
            raise EngineUnavailableError(f"{self._settings.model} is not running.")
        request_id = next(self._ids)
        inbox = self._inboxes[request_id] = asyncio.Queue()
        child.send(Submit(request_id, request))
        update = Update()
        try:
            while not update.finish:
                news = await inbox.get()
                if isinstance(news, FormworkError):
                    if type(news) is EngineError:  # the process has logged where, and only here is the request known
                        log.error("%s: %s", self._settings.model, news)
                    raise news
                update = news or Update(usage=update.usage)
                yield update
        finally:
            if self._inboxes.pop(request_id, None):
                child.send(Cancel(request_id))

    async def _launch(self) -> Child:
        child = self._child = Child()
        await child.run(self._entry_point, self.loads)
        first = await child.receive()
        if not isinstance(first, Ready):
            status = await child.close()
            raise StartupError(f"Cannot load {self._settings.model}: {first or _ending(status)}")
        self.context_length, self.summary, self.state = first.context_length, first.summary, "ready"
        log.info("%s is ready: %s, context %d", self._settings.model, first.summary, first.context_length)
        return child

    async def _supervise(self, child: Child) -> None:
        backoff = FIRST_BACKOFF_SECONDS
        while True:
            started = time.monotonic()
            cause = await self._relay(child)
            log.error("The engine of %s %s; restarting it", self._settings.model, cause)
            await self._take_down(cause)
            if time.monotonic() - started > MAX_BACKOFF_SECONDS:
                backoff = FIRST_BACKOFF_SECONDS
            while self.state != "ready":
                await asyncio.sleep(backoff)
                backoff = min(2 * backoff, MAX_BACKOFF_SECONDS)
                try:
                    child = await self._launch()
                except (StartupError, OSError) as error:
                    log.error("%s", error)

    async def _relay(self, child: Child) -> str:
        """Pass the process's news on until it fails, and say how it did."""
        silence = 0.0
        while silence < self._settings.stall_seconds:
            try:
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    progress = await child.receive()
            except TimeoutError:
                # Requests that gave up on a frozen process do not clear it of suspicion.
                silence += HEARTBEAT_SECONDS if self._inboxes or silence else 0
                continue
            if not isinstance(progress, dict):
                return "died"
            silence = 0.0
            for request_id, news in progress.items():
                self._deliver(request_id, news)
            self._beat()
        return "stalled"

    def _deliver(self, request_id: int, news: Update | FormworkError) -> None:
        if inbox := self._inboxes.get(request_id):
            inbox.put_nowait(news)
            if isinstance(news, FormworkError) or news.finish:
                del self._inboxes[request_id]

    def _beat(self) -> None:
        """Tell waiting requests that the engine is at work, so that a long queue is not taken for a stall."""
        if time.monotonic() - self._last_heartbeat > HEARTBEAT_SECONDS:
            self._last_heartbeat = time.monotonic()
            for inbox in self._inboxes.values():
                if inbox.empty():
                    inbox.put_nowait(None)

    async def _take_down(self, cause: str) -> None:
        self.state = "failed"
        for request_id in list(self._inboxes):
            self._deliver(request_id, EngineUnavailableError(f"The engine of {self._settings.model} {cause}."))
        if self._child:
            await self._child.close()
            self._child = None


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, as the system does when there is too little memory"
    return f"its process ended with {status}"
