"""Guesses one answer's next token from the prompt and from earlier answers."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from formwork.guide.cursor import Cursor, Frame, Place
from formwork.guide.drafts.memory import COPY, DraftMemory
from formwork.guide.drafts.spans import TRUSTED_LENGTH, Span, Spans
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary

# Enough bytes to hold the next token of a span, and to tokenise it as the whole text would be.
LOOKAHEAD = 24
CONTEXT_BYTES = 24


class Drafter:
    def __init__(self, vocabulary: Vocabulary, memory: DraftMemory, spec: GuideSpec, prompt: Sequence[int]) -> None:
        self._vocabulary = vocabulary
        self._memory = memory
        self._tenant = spec.tenant
        self._grammar = (spec.tenant, spec.fingerprint)
        self._spans = Spans(vocabulary.decode(prompt[: len(prompt) - len(spec.written)]), spec.prediction.encode())
        self._text = bytearray()
        self._cursor = Cursor() if spec.is_json else None
        self._span: Span | None = None
        self._learned = len(spec.written)
        for token in spec.written:
            self.step(token)

    def learn(self, tokens: Sequence[int]) -> None:
        """Record what followed each situation, for the tokens of the answer that are new since the last call."""
        for token in tokens[self._learned :]:
            copied = self._copied_token()
            self._memory.record(self._situations(copied), COPY if token == copied else token)
            self.step(token)
        self._learned = len(tokens)

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Steps taken inside are undone on leaving."""
        length, cursor, span = len(self._text), self._cursor, self._span
        try:
            yield
        finally:
            del self._text[length:]
            self._cursor, self._span = cursor, span

    def step(self, token: int) -> None:
        piece = self._vocabulary.pieces[token]
        self._span = self._span and self._span.extended(piece)
        self._text += piece
        self._cursor = self._cursor and self._cursor.advance(self._text)

    def guesses(self) -> list[tuple[float, int]]:
        """Candidates for the next token with their chances, likeliest first."""
        copied = self._copied_token()
        prior = {COPY: self._span.length / (self._span.length + 8)} if self._span else {}
        chances = self._memory.chances(self._situations(copied), prior)
        copy_chance = chances.pop(COPY, 0.0)
        if copied is not None:
            chances[copied] = chances.get(copied, 0.0) + copy_chance
        return sorted(((chance, token) for token, chance in chances.items()), reverse=True)

    def _copied_token(self) -> int | None:
        cursor, content = self._cursor, None
        if cursor and cursor.place is Place.STRING:
            content = self._tail(cursor.start + 1, TRUSTED_LENGTH)
        # A long match with an example's keys says little of the value that has just begun.
        if not self._span or min(self._span.length, len(content or self._text)) < TRUSTED_LENGTH:
            self._span = self._spans.find(self._text, content)
        return self._vocabulary.first_token(self._span.ahead(LOOKAHEAD)) if self._span else None

    def _situations(self, copied: int | None) -> tuple[Hashable, ...]:
        """Ever narrower descriptions of where the answer stands. Only the broad ones span a tenant's grammars."""
        cursor, grammar = self._cursor, self._grammar
        strength = min(self._span.length, 2 * TRUSTED_LENGTH).bit_length() if self._span else 0
        joint = _joint(b"" if copied is None else self._vocabulary.pieces[copied])
        broadest: Hashable = (self._tenant, cursor and cursor.place, strength, joint)
        if cursor is None:
            return broadest, (grammar, self._tail(0, 8))
        field, depth = _field(cursor.frame)
        so_far = self._tail(cursor.start, CONTEXT_BYTES)
        if cursor.place is Place.STRING:
            words = so_far.count(b" ") + (len(so_far) > 1)
            broadest = (broadest, words > 0)
            return broadest, (grammar, field, joint, words), (grammar, copied, words > 0), (grammar, field, so_far)
        layout = (self._tenant, cursor.place, depth, so_far)
        return broadest, layout, (grammar, field, layout), (grammar, field, layout, copied)

    def _tail(self, start: int, limit: int) -> bytes:
        return bytes(self._text[max(start, len(self._text) - limit) :])


def _joint(piece: bytes) -> str:
    """How a token joins the text before it. A value seldom ends inside a word."""
    if piece[:1].isalnum() or not piece[:1].isascii():
        return "word"
    if piece[:1] == b" ":
        return "capital" if piece[1:2].isupper() else "space"
    return "mark" if piece else "none"


def _field(frame: Frame | None) -> tuple[bytes, int]:
    """The nearest key, and the depth of nesting."""
    key, depth = None, 0
    while frame:
        if key is None and isinstance(frame.step, bytes):
            key = frame.step
        frame, depth = frame.parent, depth + 1
    return key or b"", depth
