"""Enforces what masks cannot: a value that fails its check is barred, and written again from where it began."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from formwork.engine.decoder import Decoder, DecodeRequest, Update
from formwork.engine.steering.resuming import resumed, summed
from formwork.guide.barring import Bars
from formwork.guide.checks import Breach, Checks
from formwork.guide.lowering import Lowered
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Usage

MAX_RETURNS_TO_A_VALUE = 8
MAX_RETURNS = 64


class GoingBack:
    """A decoder over another one. It holds back the tokens that a check could still take away."""

    def __init__(self, inner: Decoder, lowered: Lowered, vocabulary: Vocabulary) -> None:
        self._inner = inner
        self._lowered = lowered
        self._vocabulary = vocabulary

    async def decode(self, request: DecodeRequest) -> AsyncGenerator[Update]:
        answer = _Answer(request, self._lowered, self._vocabulary)
        following: DecodeRequest | None = request
        while following:
            async with aclosing(self._inner.decode(following)) as updates:
                async for update in updates:
                    if answer.breaches_with(update):
                        break
                    yield answer.release(update)
                else:
                    return
            following = await asyncio.to_thread(answer.go_back)
        yield answer.stuck()


class _Answer:
    def __init__(self, request: DecodeRequest, lowered: Lowered, vocabulary: Vocabulary) -> None:
        self._request, self._lowered, self._pieces = request, lowered, vocabulary.pieces
        self._tokens = list(request.guide.written)
        self._offsets = [0, *accumulate(len(self._pieces[token]) for token in self._tokens)]  # of each, and the next
        self._given = self._released = len(self._tokens)
        self._checks = self._checks_so_far()
        self._breaches: list[Breach] = []
        self._earlier = self._usage = Usage()  # before this submission, and with it

    def breaches_with(self, update: Update) -> bool:
        self._usage = summed(self._earlier, update.usage)
        for token in update.tokens:
            self._tokens.append(token)
            self._offsets.append(self._offsets[-1] + len(self._pieces[token]))
        breach = self._checks.read(self._text(update.tokens))
        if breach := breach or (self._checks.end() if update.finish == "stop" else None):
            self._breaches.append(breach)
        return breach is not None

    def release(self, update: Update) -> Update:
        start, settled = self._released, self._offsets[-1] if update.finish else self._checks.settled
        while self._released < len(self._tokens) and self._offsets[self._released + 1] <= settled:
            self._released += 1
        return replace(update, tokens=self._tokens[start : self._released], usage=self._usage)

    def go_back(self) -> DecodeRequest | None:
        """The request that writes the last breach again, if there is still a way."""
        breach, request = self._breaches[-1], self._request
        returns = sum(other.violation.pointer == breach.violation.pointer for other in self._breaches)
        if returns > MAX_RETURNS_TO_A_VALUE or len(self._breaches) > MAX_RETURNS:
            return None
        self._bars.add(bytes(self._checks.text[: breach.start]), breach.barred)
        kept = len(self._tokens)
        while kept > self._released and (self._offsets[kept] > breach.start or self._is_barred(kept)):
            kept -= 1
        if self._is_barred(kept) or kept - self._given == request.max_tokens:
            return None
        self._keep(kept)
        self._bars.settle(self._text(self._tokens[: self._released]))
        self._checks = self._checks_so_far()
        bars = tuple(bar.decode("latin-1") for bar in self._bars.ahead_of(self._text(self._tokens)))
        seed = request.sampling.seed  # the same seed would draw the same value again, up to its last token
        sampling = replace(request.sampling, seed=None if seed is None else seed ^ len(self._breaches))
        return resumed(replace(request, sampling=sampling, guide=replace(request.guide, bars=bars)), self._tokens)

    def stuck(self) -> Update:
        self._keep(self._released)
        violation = self._breaches[-1].violation
        detail = f"no value for #{violation.pointer} passed `{violation.keyword}`: {violation.message}"
        return Update([], self._usage, "stuck", detail)

    @cached_property
    def _bars(self) -> Bars:
        return Bars(self._lowered.grammar)

    def _checks_so_far(self) -> Checks:
        checks = Checks(self._lowered.plan)
        checks.read(self._text(self._tokens))
        return checks

    def _is_barred(self, count: int) -> bool:
        return self._bars.blocks(self._text(self._tokens[:count]))

    def _keep(self, count: int) -> None:
        discarded = self._usage.discarded_tokens + len(self._tokens) - count
        self._earlier = self._usage = replace(
            self._usage, completion_tokens=count - self._given, discarded_tokens=discarded
        )
        del self._tokens[count:], self._offsets[count + 1 :]

    def _text(self, tokens: list[int]) -> bytes:
        return b"".join(self._pieces[token] for token in tokens)
