"""One client's connection. uvicorn alone would wait for a slow client for ever, and read headers of any size."""

import asyncio
from itertools import islice
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from formwork.api.errors import HeadersTooLargeError, SlowRequestError, error_response
from formwork.app.http_settings import HttpSettings
from formwork.errors import RequestError

MAX_HEADER_BYTES = 32 << 10
MAX_PIPELINED = 64
SLOWEST_BYTES_A_SECOND = 1 << 10
LOOKS = 30  # at a connection, in the time that its client is given
_CANDIDATES = 32


class Connection(HttpToolsProtocol):
    """A client has `client_seconds` in hand. It spends them while the server waits, and earns them back by sending."""

    def __init__(self, settings: HttpSettings, **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._settings = settings
        self._looks_left: float = LOOKS
        self._header_bytes = 0  # since the last of a body, so that trailers count too
        self._unread_bytes = 0
        self._is_arriving = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look_again()
        if len(self.connections) > self._settings.max_connections:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        earned = len(data) / SLOWEST_BYTES_A_SECOND / self._settings.client_seconds * LOOKS
        self._looks_left = min(self._looks_left + earned, LOOKS)
        while data and not self.transport.is_closing():
            room = MAX_HEADER_BYTES - self._header_bytes
            if not room:
                self._refuse(HeadersTooLargeError(f"The headers are larger than {MAX_HEADER_BYTES >> 10} KB."))
            elif len(self.pipeline) > MAX_PIPELINED:
                self.transport.abort()
            else:
                part, data = data[:room], data[room:]
                self._header_bytes += len(part)
                super().data_received(part)

    def on_message_begin(self) -> None:
        self._is_arriving = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_arriving, self._looks_left = False, LOOKS
        super().on_message_complete()

    @property
    def _is_being_answered(self) -> bool:
        cycle = self.cycle
        is_open = cycle is not None and not cycle.response_complete
        return is_open and (not cycle.more_body or self.flow.read_paused or bool(self.pipeline))

    def _look_again(self) -> None:
        self._timer = self.loop.call_later(self._settings.client_seconds / LOOKS, self._look)

    def _look(self) -> None:
        """Looks are counted, and not seconds, so that a busy server does not blame its clients."""
        unread_before, self._unread_bytes = self._unread_bytes, self.transport.get_write_buffer_size()
        if self._unread_bytes:
            self._looks_left = self._looks_left - 1 if self._unread_bytes == unread_before else LOOKS
        else:
            self._looks_left = LOOKS if unread_before or self._is_being_answered else self._looks_left - 1
        self._look_again()
        if self._looks_left <= 0:
            self._give_up(f"The request did not arrive within {self._settings.client_seconds:g} s.")

    def _make_room(self) -> None:
        """One that has kept the server waiting goes, or a crowd of those could shut everybody out."""
        others = (other for other in self.connections if isinstance(other, Connection) and other is not self)
        waiting = islice((other for other in others if not other._is_being_answered), _CANDIDATES)
        slowest = min(waiting, key=lambda other: other._looks_left, default=self)
        self.connections.discard(slowest)
        slowest._give_up("The request had not arrived when its connection was needed for another.")

    def _give_up(self, reason: str) -> None:
        if self._is_arriving and not self._unread_bytes and not self.transport.is_closing():
            self._refuse(SlowRequestError(reason))
        else:
            self.transport.abort()

    def _refuse(self, error: RequestError) -> None:
        cycle = self.cycle
        has_replied = cycle is not None and cycle.response_started and (cycle.more_body or not cycle.response_complete)
        if not has_replied:
            response = error_response(error)
            headers = [b"%s: %s\r\n" % pair for pair in (*response.raw_headers, (b"connection", b"close"))]
            self.transport.write(b"".join([STATUS_LINE[response.status_code], *headers, b"\r\n", response.body]))
        self.transport.close()
