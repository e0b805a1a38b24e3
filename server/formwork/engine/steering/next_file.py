"""Begins the next of the named files when the model stops before it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from formwork.engine.decoder import Decoder, DecodeRequest, Update
from formwork.engine.steering.resuming import resumed, summed
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Usage
from formwork.verdict.files import MARK


class NextFile:
    """A decoder over another one. It writes only header lines, which the constraint dictates."""

    def __init__(self, inner: Decoder, paths: Sequence[str], vocabulary: Vocabulary) -> None:
        self._inner, self._paths, self._vocabulary = inner, paths, vocabulary

    async def decode(self, request: DecodeRequest) -> AsyncGenerator[Update]:
        written, earlier = list(request.guide.written), Usage()
        while True:
            async with aclosing(self._inner.decode(resumed(request, written))) as updates:
                async for update in updates:
                    update = replace(update, usage=summed(earlier, update.usage))
                    written += update.tokens
                    if update.finish == "stop" and (header := self._next_header(written)):
                        break
                    yield update
                else:
                    return
            room = request.max_tokens - update.usage.completion_tokens + 1
            written[-1:] = header = header[:room]  # in place of the end token
            earlier = replace(update.usage, completion_tokens=update.usage.completion_tokens - 1 + len(header))
            yield Update([*update.tokens[:-1], *header], earlier, "length" if len(header) == room else None)
            if len(header) == room:
                return

    def _next_header(self, tokens: list[int]) -> list[int]:
        text = self._vocabulary.decode(tokens)
        due = self._paths[(b"\n" + text).count(f"\n{MARK}".encode()) :]
        line_break = "" if text.endswith(b"\n") else "\n"
        return self._vocabulary.encode(f"{line_break}{MARK} {due[0]}\n".encode()) if due else []
