"""One question to put to every arm."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from formwork.constraint import Constraint
from formwork.grammars.loading import restore_version
from formwork.grammars.version import Version
from formwork.job import Message


@dataclass(frozen=True)
class Example:
    input: str
    answer: str


@dataclass(frozen=True)
class Grammar:
    """A version of the registry, whole, so that a run can be read and resumed whatever becomes of its file."""

    id: str
    content: str

    def version(self, examples: int | None = None, model: str | None = None) -> Version:
        """With its first so many examples. A run names its model, so a pin holds only if it is to that one."""
        return _restored(self, examples, model)


@lru_cache(maxsize=1024)
def _restored(grammar: Grammar, examples: int | None, model: str | None) -> Version:
    version = restore_version(grammar.id, grammar.content)
    changes: dict[str, Any] = {"examples": version.definition.examples[:examples]}
    if version.definition.model != model:
        changes |= {"model": None, "revision": None}
    return replace(version, definition=version.definition.model_copy(update=changes))


@dataclass(frozen=True)
class Case:
    """`expected` and the examples' answers are texts, as a model would write them.

    They fit the constraint, but with a grammar `expected` may leave fields out.
    """

    id: str
    task: str
    constraint: Constraint
    conversation: tuple[Message, ...]
    instruction: str = ""
    examples: tuple[Example, ...] = ()
    expected: str | None = None
    max_tokens: int | None = None
    show_schema: bool = True
    grammar: Grammar | None = None

    @property
    def input(self) -> str:
        return next((message.content for message in reversed(self.conversation) if message.role == "user"), "")

    @property
    def most_examples(self) -> int:
        return max(len(self.examples), len(self.grammar.version().definition.examples) if self.grammar else 0)

    def version(self, examples: int | None = None, model: str | None = None) -> Version | None:
        return self.grammar.version(examples, model) if self.grammar else None

    def messages(self, examples: int | None = None) -> tuple[Message, ...]:
        """The prompt with the first so many examples, or with all, as earlier turns."""
        turns = [Message("system", self.instruction)] if self.instruction else []
        for example in self.examples[:examples]:
            turns += [Message("user", example.input), Message("assistant", example.answer)]
        return (*turns, *self.conversation)


def text_of(answer: Any, constraint: Constraint) -> str:
    return answer if isinstance(answer, str) and not constraint.is_json else json.dumps(answer, ensure_ascii=False)
