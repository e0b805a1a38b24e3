"""The tokens of one answer, which grows in stages: each is a request whose prompt ends with those before it.

The engine's prefix cache keeps that cheap, and an engine need know nothing of stages.
"""

from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace

from formwork.engine.decoder import Decoder, DecodeRequest, Update
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Adjustment, Chunk, Finish, Usage
from formwork.parts import Parts

_NO_PARTS = Parts()


class Unfinished(Exception):
    """The answer is over before its last stage is."""

    def __init__(self, finish: Finish, detail: str = "") -> None:
        super().__init__(detail)
        self.finish = finish


class Tape:
    """`request` is for the whole answer, written freely. What is said goes out once an update has been read."""

    def __init__(
        self, engine: Decoder, request: DecodeRequest, vocabulary: Vocabulary, send: Callable[[Chunk], None]
    ) -> None:
        self.engine = engine
        self.vocabulary = vocabulary
        self.tokens: list[int] = []
        self.ahead: deque[int] = deque()  # written freely, and not yet taken
        self.ended: Finish | None = None  # how the free writing ended, after what is `ahead`
        self.adjusted: list[Adjustment] = []
        self.reasoning_tokens = 0
        self._request = request
        self._send = send
        self._free: AsyncGenerator[Update] | None = None
        self._earlier = self._latest = Usage()  # of the stages that are over, and of the one under way
        self._stages = 0
        self._dropped = 0
        self._text = ""
        self._parts: list[Parts] = []

    @property
    def room(self) -> int:
        return self._request.max_tokens - len(self.tokens)

    @property
    def has_end_token(self) -> bool:
        return bool(self.tokens) and self.tokens[-1] in self.vocabulary.end_tokens

    def say(self, text: str = "", parts: Parts | None = None) -> None:
        self._text += text
        if parts:
            self._parts.append(parts)

    def flush(self, finish: Finish | None = None, detail: str = "") -> None:
        adjusted = tuple(self.adjusted) if finish else ()
        parts = Parts.joined(self._parts) if self._parts else _NO_PARTS
        self._send(Chunk(self._text, self._usage(), finish, detail, adjusted, parts))
        self._text, self._parts = "", []

    async def look_ahead(self) -> bool:
        """Let the model write on freely. False if it has ended."""
        if self._free is None and not self.room:
            self.ended = "length"
        if self.ended:
            return False
        self._free = self._free or self._submit(self.engine, self._request.guide, self.room)
        update = await anext(self._free)
        self.ahead += update.tokens
        self.ended = update.finish
        return True

    def take(self) -> int:
        self.tokens.append(self.ahead.popleft())
        return self.tokens[-1]

    async def drop_ahead(self) -> None:
        if self._free:
            await self._free.aclose()
        self._dropped += len(self.ahead)
        self.ahead.clear()
        self._free = self.ended = None

    async def write(self, tokens: list[int], since: int | None = None) -> None:
        """Put tokens in the model's mouth, in the place of those from `since` on."""
        await self.drop_ahead()
        del self.tokens[len(self.tokens) if since is None else since :]
        room = self.room
        self.tokens += tokens[:room]
        if len(tokens) > room:
            raise Unfinished("length")

    async def steered(self, decoder: Decoder, spec: GuideSpec, budget: int, on_token: Callable[[int], None]) -> None:
        """Run a constrained stage to its end."""
        await self.drop_ahead()
        if budget < 1:
            raise Unfinished("length")
        async with aclosing(self._submit(decoder, spec, budget)) as updates:
            async for update in updates:
                self.tokens += update.tokens
                self.adjusted += update.adjusted
                for token in update.tokens:
                    on_token(token)
                if update.finish == "stop":
                    return
                if update.finish:
                    raise Unfinished(update.finish, update.detail)

    def control(self, text: str) -> list[int]:
        """The tokens of a text of the server's own, in which a control token's name stands for that token."""
        return self.vocabulary.tokenizer.tokenize_bytes(text.encode())

    def control_token(self, name: str) -> int | None:
        """None where the model spells this with ordinary tokens."""
        tokens = self.control(name)
        return tokens[0] if len(tokens) == 1 and not self.vocabulary.pieces[tokens[0]] else None

    async def _submit(self, decoder: Decoder, spec: GuideSpec, budget: int) -> AsyncGenerator[Update]:
        request = replace(self._request, prompt=self._request.prompt + self.tokens, max_tokens=budget, guide=spec)
        if (seed := request.sampling.seed) is not None:  # or vLLM would draw the same noise again in every stage
            request = replace(request, sampling=replace(request.sampling, seed=seed ^ len(self.tokens) << 40))
        self._earlier, self._latest = self._usage(), Usage()
        self._stages, self._dropped = self._stages + 1, 0
        async with aclosing(decoder.decode(request)) as updates:
            async for update in updates:
                self._latest = update.usage
                yield update
                self.flush()

    def _usage(self) -> Usage:
        earlier, latest = self._earlier, self._latest
        return Usage(
            len(self._request.prompt),
            len(self.tokens),
            earlier.cached_tokens if self._stages > 1 else min(latest.cached_tokens, len(self._request.prompt)),
            earlier.forward_passes + latest.forward_passes,
            earlier.drafted_tokens + latest.drafted_tokens,
            earlier.accepted_tokens + latest.accepted_tokens,
            earlier.discarded_tokens + latest.discarded_tokens + self._dropped,
            self.reasoning_tokens,
        )
