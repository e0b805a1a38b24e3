"""One answer of a local model, from stage to stage: thinking, then text, then tool calls."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

from formwork.engine.decoder import Decoder, DecodeRequest
from formwork.engine.settings import ModelSettings
from formwork.engine.stages.calling import Calling
from formwork.engine.stages.reading import read_until, stops_for, take_back
from formwork.engine.stages.scoring import Scoring, logprobs_of
from formwork.engine.stages.tape import Tape, Unfinished
from formwork.engine.stages.text import TextStream
from formwork.engine.stages.thinking import think
from formwork.engine.steering.steer import steer
from formwork.engine.template.chat import ChatTemplate
from formwork.guide.lowering import lower_schema
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Chunk, Job
from formwork.parts import Parts
from formwork.verdict.tools import compile_each


@dataclass(frozen=True)
class Model:
    """What a turn needs to know of the model that writes it."""

    settings: ModelSettings
    vocabulary: Vocabulary
    template: ChatTemplate
    prefixes_space: bool  # SentencePiece begins a text with a space that is not part of it


class Turn:
    def __init__(self, engine: Decoder, model: Model, job: Job, prompt: list[int], budget: int) -> None:
        """This compiles, so call it on a thread. Whatever is wrong with a constraint comes out here."""
        self._model, self._job = model, job
        self._last_tag = model.template.last_tag(prompt)
        self._chunks: asyncio.Queue[Chunk | Exception] = asyncio.Queue()
        engine = engine if job.logprobs is None else Scoring(engine, job.logprobs)
        _, free = self._steer(engine, replace(job, constraint=None), budget)
        request = DecodeRequest(prompt, job.sampling, budget, free, job.background)
        self._tape = Tape(engine, request, model.vocabulary, self._chunks.put_nowait)
        self._steered = self._steer(engine, job, budget)
        if job.toolbox:
            compile_each(job.toolbox.tools, lambda schema: lower_schema(schema, job.grounding))

    async def chunks(self) -> AsyncGenerator[Chunk]:
        running = asyncio.create_task(self._run())
        try:
            while True:
                if isinstance(chunk := await self._chunks.get(), Exception):
                    raise chunk
                yield chunk
                if chunk.finish:
                    return
        finally:
            running.cancel()
            await asyncio.wait([running])

    async def _run(self) -> None:
        try:
            await self._stages()
            self._tape.flush("stop")
        except Unfinished as end:
            self._tape.flush(end.finish, str(end))
        except Exception as error:
            self._chunks.put_nowait(error)
        finally:
            await self._tape.drop_ahead()

    async def _stages(self) -> None:
        tape, job, template = self._tape, self._job, self._model.template
        if template.thinking_tags and not job.raw:
            await think(tape, template.thinking_tags, job, self._last_tag)
        if job.toolbox is None:
            await self._text(mark="")
            return
        calling = Calling(tape, template.call_format, job, job.toolbox, self._steer)
        if job.toolbox.required or await calling.begins() or await self._text(template.call_format.mark):
            await calling.run()

    async def _text(self, mark: str) -> bool:
        """Whether it ends at the mark."""
        tape, job = self._tape, self._job
        if job.constraint:
            await self._document()
            return False
        drops_space = self._model.prefixes_space and not job.raw
        text = TextStream(job.stop + stops_for(tape, mark), drop_leading_space=drops_space)
        match await read_until(tape, mark, text, self._say):
            case "length":
                raise Unfinished("length")
            case "mark":
                await take_back(tape, mark)
                return True
        return False

    async def _document(self) -> None:
        """A stop string here is part of a value, and must not cut the document."""
        tape, text = self._tape, TextStream(())
        steered = self._steered
        if tape.tokens:  # thinking has taken some of the budget
            steered = await asyncio.to_thread(self._steer, tape.engine, self._job, tape.room)
        await tape.steered(
            *steered, tape.room, lambda token: self._say(text.push(tape.vocabulary.pieces[token]), token)
        )

    def _say(self, text: str, token: int | None) -> None:
        logprobs = logprobs_of(token, self._model.vocabulary) if token is not None else ()
        self._tape.say(text, Parts(logprobs=logprobs) if logprobs else None)

    def _steer(self, inner: Decoder, job: Job, budget: int) -> tuple[Decoder, GuideSpec]:
        decoder, spec = steer(inner, self._model.vocabulary, self._model.settings, job, budget)
        return decoder, replace(spec, prediction=job.prediction)
