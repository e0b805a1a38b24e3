"""Typed answers from a model on this host, for scripts and batches. No server is needed."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, aclosing
from functools import partial
from typing import Any, Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack, overload
from uuid import uuid4

from anyio.from_thread import start_blocking_portal
from pydantic import TypeAdapter, ValidationError

from formwork.app.service import Service
from formwork.app.settings import load_settings
from formwork.ask import Ask
from formwork.constraint import Constraint
from formwork.errors import CutAnswerError, FormworkError, InvalidAnswerError, RequestError
from formwork.job import Job, Message, Sampling, last_user_text
from formwork.outcome import Answer

T = TypeVar("T")
Prompt: TypeAlias = str | Sequence[Mapping[str, str]]  # a user's message, or messages with `role` and `content`

_AT_ONCE = 64  # of a batch, so that a long one does not overflow the engine's queue
_MESSAGES = TypeAdapter(tuple[Message, ...])


class Options(TypedDict, total=False):
    max_tokens: int | None
    temperature: float  # 0 unless it is given
    grammar: str | None  # `name` or `name@version`


class LocalModel:
    """Loads the model, and holds it until it is closed. Its methods may be called from any thread.

    `settings` are those of formwork.toml, which is read as the server reads it. Answers come from this model alone.
    """

    def __init__(self, model: str, **settings: Any) -> None:
        chosen = load_settings(model=model, **settings).model_copy(
            update={"fallback": None, "models": {}, "aliases": {}}
        )
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            self._service = stack.enter_context(self._portal.wrap_async_context_manager(Service(chosen)))
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()

    @overload
    def generate(self, prompt: Prompt, output: type[T], **options: Unpack[Options]) -> T: ...

    @overload
    def generate(self, prompt: Prompt, **options: Unpack[Options]) -> Any: ...

    def generate(self, prompt: Prompt, output: Any = Any, **options: Unpack[Options]) -> Any:
        """An instance of `output`: a pydantic model, or any other type that pydantic can read from JSON.

        With a `grammar`, that is the constraint. `output` then only reads the answer, and may be left out.
        """
        return self.generate_many([prompt], output, **options)[0]

    @overload
    def generate_many(self, prompts: Iterable[Prompt], output: type[T], **options: Unpack[Options]) -> list[T]: ...

    @overload
    def generate_many(
        self, prompts: Iterable[Prompt], output: type[T], *, return_errors: Literal[True], **options: Unpack[Options]
    ) -> list[T | FormworkError]: ...

    @overload
    def generate_many(
        self, prompts: Iterable[Prompt], *, return_errors: bool = ..., **options: Unpack[Options]
    ) -> list[Any]: ...

    def generate_many(
        self, prompts: Iterable[Prompt], output: Any = Any, *, return_errors: bool = False, **options: Unpack[Options]
    ) -> list[Any]:
        """One for each prompt, in order. With `return_errors`, a failure takes its prompt's place."""
        if isinstance(prompts, str):
            raise RequestError("generate_many takes a list of prompts; for one, call generate.")
        reader = TypeAdapter(output)
        ask = _asker(reader, **options)
        return self._portal.call(self._batch, [ask(prompt) for prompt in prompts], reader, return_errors)

    async def _batch(self, asks: list[Ask], reader: TypeAdapter[T], return_errors: bool) -> list[T | FormworkError]:
        results: dict[int, T | FormworkError] = {}
        waiting = iter(enumerate(asks))

        async def work() -> None:
            for index, ask in waiting:
                try:
                    results[index] = self._read(await self._answer(ask), reader)
                except FormworkError as error:
                    if not return_errors:
                        raise
                    results[index] = error

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in asks[:_AT_ONCE]:
                    workers.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
        return [results[index] for index in range(len(asks))]

    async def _answer(self, ask: Ask) -> Answer:
        async with aclosing(self._service.ladder.answer(ask)) as items:
            answer = await anext(items)
        assert isinstance(answer, Answer)
        return answer

    def _read(self, answer: Answer, reader: TypeAdapter[T]) -> T:
        if answer.finish_reason == "length":
            raise CutAnswerError(answer.text)
        is_json = answer.grammar is None or self._service.grammars.get(answer.grammar).constraint.is_json
        try:
            return reader.validate_json(answer.text) if is_json else reader.validate_python(answer.text)
        except ValidationError as error:  # a validator of the type's own, which no schema can state
            raise InvalidAnswerError(f"The answer fits its schema, but not the type's validators: {error}") from error


def _asker(
    reader: TypeAdapter[Any], max_tokens: int | None = None, temperature: float = 0, grammar: str | None = None
) -> Callable[[Prompt], Ask]:
    if not temperature >= 0 or (max_tokens is not None and max_tokens < 1):
        raise RequestError("temperature is 0 or more, and max_tokens 1 or more.")
    constraint = None if grammar else Constraint.from_schema(reader.json_schema())
    job = partial(_job, constraint, Sampling(temperature), max_tokens)
    return lambda prompt: Ask(f"local-{uuid4().hex}", job(prompt), ladder=("primary",), grammar=grammar)


def _job(constraint: Constraint | None, sampling: Sampling, max_tokens: int | None, prompt: Prompt) -> Job:
    try:
        messages = (Message("user", prompt),) if isinstance(prompt, str) else _MESSAGES.validate_python(prompt)
    except ValidationError as error:
        raise RequestError(f"A prompt is a string, or messages with `role` and `content`: {error}") from None
    if not messages:
        raise RequestError("A prompt needs at least one message.")
    return Job(messages, sampling, constraint, max_tokens, grounding=last_user_text(messages))
