"""A model on this host: jobs become tokens here, and are decoded in the model's own process."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from cachetools import LRUCache

from formwork.engine.checkpoint import Checkpoint
from formwork.engine.hub import located
from formwork.engine.process.supervisor import DecoderProcess
from formwork.engine.protocol import EngineState
from formwork.engine.settings import ModelSettings
from formwork.engine.stages.turn import Model, Turn
from formwork.engine.template.chat import ChatTemplate
from formwork.errors import ContextLengthError, EngineUnavailableError, OverloadedError, RequestError, StartupError
from formwork.job import Chunk, Job

_ROOM_SOON_SECONDS = 0.25  # a full queue has a place as soon as one answer ends
_USUAL_TOKEN = 4  # characters
_SHORT_PROMPT, _QUICK_SECONDS = 4000, 0.02  # characters; of the processor


class LocalEngine:
    def __init__(self, entry_point: str, settings: ModelSettings) -> None:
        self.model = settings.model
        self.revision: str | None = None
        self.process = DecoderProcess(entry_point, settings)
        self._settings = settings
        self._places = settings.max_running + settings.max_queued
        self._was_quick = LRUCache[object, bool](maxsize=1024)

    @property
    def state(self) -> EngineState:
        return self.process.state

    async def start(self) -> None:
        try:
            await asyncio.to_thread(self._load_tokenizer)
        except StartupError as error:
            self.process.state = "failed"
            raise StartupError(f"Cannot load {self.model}: {error}") from error
        await self.process.start()

    async def close(self) -> None:
        await self.process.close()

    async def generate(self, job: Job) -> AsyncGenerator[Chunk]:
        if self.state != "ready":
            raise EngineUnavailableError(f"{self.model} is {'loading' if self.state == 'loading' else 'down'}.")
        # A job keeps its place through all its stages, so a queue that fills up cannot fail it midway.
        if not self._places:
            raise OverloadedError(f"The queue for {self.model} is full.", _ROOM_SOON_SECONDS)
        self._places -= 1
        try:
            turn = await self._turn_for(job)
            async with aclosing(turn.chunks()) as chunks:
                async for chunk in chunks:
                    yield chunk
        finally:
            self._places += 1

    async def _turn_for(self, job: Job) -> Turn:
        """A short job of a kind that is known to be quick needs no thread, so it waits behind no slow schema."""
        if job.toolbox or job.characters > _SHORT_PROMPT:
            return await asyncio.to_thread(self._prepare, job)
        kind = (job.constraint and job.constraint.fingerprint, job.on_length, job.mask_backend, job.stock_outlines)
        turn, seconds = self._timed(job) if self._was_quick.get(kind) else await asyncio.to_thread(self._timed, job)
        # A slow kind is quick while it is cached, and slow again once it is not.
        self._was_quick[kind] = seconds < _QUICK_SECONDS and self._was_quick.get(kind, True)
        return turn

    def _timed(self, job: Job) -> tuple[Turn, float]:
        began = time.thread_time()
        return self._prepare(job), time.thread_time() - began

    def _load_tokenizer(self) -> None:
        self.process.loads = located(self._settings)
        checkpoint = Checkpoint.load(self.process.loads)
        self.revision = checkpoint.revision
        vocabulary, tokenizer = checkpoint.vocabulary, checkpoint.tokenizer
        self._longest_token = max(map(len, vocabulary.pieces))
        prefixes_space = tokenizer.decode(vocabulary.encode(b" a")) == "a"
        self._model = Model(self._settings, vocabulary, ChatTemplate(tokenizer), prefixes_space)

    def _prepare(self, job: Job) -> Turn:
        if unknown := [token for token in job.sampling.logit_bias if not 0 <= token < self._model.vocabulary.size]:
            raise RequestError(f"logit_bias names token {unknown[0]}, which {self.model} does not have.", "logit_bias")
        if job.thinks and not (job.thinking.if_able or self._model.template.thinking_tags):
            raise RequestError(
                f"{self.model} cannot think before it answers: its chat template has no thinking tags. "
                "Ask for no reasoning effort, and leave enable_thinking off.",
                "reasoning_effort" if job.thinking.effort else "chat_template_kwargs",
            )
        prompt = self._prompt(job)
        room = self.process.context_length - len(prompt)
        return Turn(self.process, self._model, job, prompt, min(job.max_tokens or room, room))

    def _prompt(self, job: Job) -> list[int]:
        context, template, characters = self.process.context_length, self._model.template, job.characters
        # Tokenising megabytes takes seconds and gigabytes, so a prompt that may be too long is first counted in parts.
        size = characters // self._longest_token
        if size < context < characters // _USUAL_TOKEN:
            size = template.least_tokens(job, enough=context)
        if size < context:
            prompt = template.encode(job)
            if (size := len(prompt)) < context:
                return prompt
        raise ContextLengthError(
            f"The prompt has at least {size} tokens, and the context of {self.model} holds {context}.", "messages"
        )
