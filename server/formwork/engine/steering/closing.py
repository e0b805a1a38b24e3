"""`on_length: "close"`: an answer that would be cut, or that runs away, is taken back a little and given a valid end.

The model is not steered until then, so an answer that fits by itself is never changed.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from formwork.engine.decoder import Decoder, DecodeRequest, Update
from formwork.engine.steering.resuming import resumed, summed
from formwork.guide.closing.closer import Closer
from formwork.guide.runaways import Licence, RunawayWatch
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Finish, Usage

_CAUSES: dict[Finish | None, str] = {"runaway": "to end a runaway", "stuck": "to pass a check of the schema"}


class Closing:
    """A decoder over another one, for one request. It holds back the tokens that a cut could still take away."""

    def __init__(self, inner: Decoder, closer: Closer, licence: Licence, vocabulary: Vocabulary) -> None:
        self._inner, self._closer, self._licence, self._vocabulary = inner, closer, licence, vocabulary
        self._usage = Usage()
        self._released = 0

    async def decode(self, request: DecodeRequest) -> AsyncGenerator[Update]:
        closer = self._closer
        while True:
            earlier, last = self._usage, Update()
            async with aclosing(self._inner.decode(resumed(request, closer.tokens))) as updates:
                async for update in updates:
                    self._usage = summed(earlier, update.usage)
                    if update.tokens and not await asyncio.to_thread(closer.take, update.tokens):
                        break
                    if (last := update).finish:
                        break
                    yield self._release(closer.settled)
            if last.finish == "stop" or not closer.has_exit:
                break
            await asyncio.to_thread(self._cut, last.finish)
            if closer.is_complete:
                last = Update(finish="stop")
                break
        rest = self._release(len(closer.tokens))
        yield replace(rest, finish=last.finish, detail=last.detail, adjusted=tuple(closer.adjusted.values()))

    def _cut(self, finish: Finish | None) -> None:
        closer, usage = self._closer, self._usage
        text = self._vocabulary.decode(closer.tokens)
        runaway = RunawayWatch(self._licence).find(text) if finish == "runaway" else None
        kept = closer.cut(_CAUSES.get(finish, "to fit the token budget"), runaway)
        discarded = usage.discarded_tokens + usage.completion_tokens - kept
        self._usage = replace(usage, completion_tokens=len(closer.tokens), discarded_tokens=discarded)

    def _release(self, count: int) -> Update:
        start, self._released = self._released, count
        return Update(self._closer.tokens[start:count], self._usage)
