"""Turns an answer's bytes into text that is safe to send."""

import codecs


class TextStream:
    """Holds back half a character, and whatever may turn out to begin a stop string."""

    def __init__(self, stop: tuple[str, ...], *, drop_leading_space: bool = False) -> None:
        self.stopped: str | None = None  # by this stop string
        self._stop = stop
        self._drop_leading_space = drop_leading_space
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""

    def push(self, piece: bytes) -> str:
        if piece and self._drop_leading_space:
            piece, self._drop_leading_space = piece.removeprefix(b" "), False
        text = self._held + self._decoder.decode(piece)
        if not self._stop:
            return text
        if hits := [(at, stop) for stop in self._stop if (at := text.find(stop)) >= 0]:
            (at, self.stopped), self._held = min(hits), ""
            return text[:at]
        safe = min(_start_of_partial(text, stop) for stop in self._stop)
        self._held = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        """The rest of an answer that is over. Half a character at a cut is dropped."""
        held, self._held = self._held, ""
        return held


def _start_of_partial(text: str, stop: str) -> int:
    starts = range(max(0, len(text) - len(stop) + 1), len(text))
    return next((start for start in starts if stop.startswith(text[start:])), len(text))
