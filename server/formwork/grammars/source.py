"""YAML files as plain JSON values, and the line on which each value stands."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import yaml

from formwork.errors import GrammarFileError

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000  # with aliases written out
MAX_DEPTH = 100

# Plain scalars mean what they do in JSON. YAML 1.1 would read the country NO as false, and 12:30 as 750.
_WORDS = {"": None, "~": None} | {
    spelled: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelled in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?P<fraction>(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
# The parser's own words do not name these, and an editor does not show the first two.
_CAUSES = {
    r"^ *\t": "indent with spaces, not tabs",
    "\xa0": "there is a no-break space",
    "^```": "remove the code fence",
}

Step = str | int


@dataclass(frozen=True)
class Source:
    """A file's text. `included` holds the files that stand in for some of its top-level values."""

    path: Path
    text: str
    included: Mapping[Step, "Source"] = field(default_factory=dict)

    def value(self) -> Any:
        try:
            return _Reader(self).read()
        except yaml.MarkedYAMLError as error:
            began = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            near = "\n".join(self.text.split("\n")[max(line - 2, 0) : line])
            causes = "".join(f"; {cause}" for sign, cause in _CAUSES.items() if re.search(sign, near, re.MULTILINE))
            raise GrammarFileError(f"{self.path}:{line}", f"{error.problem}{began}{causes}") from None
        except yaml.reader.ReaderError as error:
            line = self.text.encode().count(b"\n", 0, error.position) + 1
            raise GrammarFileError(f"{self.path}:{line}", error.reason) from None

    def place(self, *steps: Step) -> str:
        """`file:line` of the value at these keys and indexes, or of the nearest one above it."""
        if steps and steps[0] in self.included:
            return self.included[steps[0]].place(*steps[1:])
        node, line = self._tree, 0
        for step in steps:
            members = node.value if isinstance(node, yaml.MappingNode) else []
            named = {key.value: (key, value) for key, value in members}
            if isinstance(node, yaml.SequenceNode):
                named = {str(index): (item, item) for index, item in enumerate(node.value)}
            if str(step) in named:
                key, node = named[str(step)]
                line = key.start_mark.line
        return f"{self.path}:{line + 1}"

    @cached_property
    def _tree(self) -> Any:
        try:
            return yaml.compose(self.text, yaml.CBaseLoader)
        except yaml.YAMLError:  # a grammar in Lark, say
            return None


def read_source(path: Path, root: Path, max_bytes: int = MAX_BYTES) -> Source:
    """`root` has had its links resolved, and nothing outside it is read."""
    try:
        real = path.resolve()
        if not real.is_relative_to(root):
            raise GrammarFileError(f"{path}:1", "it leads outside the grammars folder")
        if not real.is_file():
            raise GrammarFileError(f"{path}:1", "there is no such file")
        if real.stat().st_size > max_bytes:
            raise GrammarFileError(f"{path}:1", f"it is larger than {max_bytes >> 20} MiB")
        return Source(path, real.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GrammarFileError(f"{path}:{line}", "it is not UTF-8; save it as that") from None
    except (OSError, RuntimeError, ValueError) as error:  # a loop of links is a RuntimeError
        raise GrammarFileError(f"{path}:1", f"it cannot be read: {error}") from None


class _Reader:
    """Builds values from the parser's events, so no tag ever reaches a constructor."""

    def __init__(self, source: Source) -> None:
        self._path = source.path
        self._next = yaml.CBaseLoader(source.text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def read(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(after := self._next(), yaml.StreamEndEvent):
            self._refuse(after, "a file holds one document, and here a second begins")
        return value

    def _value(self, event: Any, depth: int) -> Any:
        before, kind = self._values, type(event)
        self._values += 1
        if kind is yaml.AliasEvent:
            return self._alias(event)
        if event.tag:
            self._refuse(event, f"tags such as {event.tag} are not allowed; quote a text that begins with !")
        if depth > MAX_DEPTH:
            self._refuse(event, f"values are nested more than {MAX_DEPTH} deep")
        if kind is yaml.ScalarEvent:
            value = event.value if event.style else self._plain(event)
        else:
            value = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before + len(str(value)) // 20
        return value

    def _plain(self, event: Any) -> Any:
        text = event.value
        if text in _WORDS:
            return _WORDS[text]
        if not (number := _NUMBER.fullmatch(text)):
            return text
        if not math.isfinite(float(text)):
            self._refuse(event, f"the number {text} is too large")
        return float(text) if number["fraction"] else int(text)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            self._refuse(event, f"*{event.anchor} names no earlier anchor; quote a text that begins with *")
        value, size = self._anchors[event.anchor]
        self._values += size
        if self._values > MAX_VALUES:
            self._refuse(event, f"its aliases make more than {MAX_VALUES:,} values")
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        while type(key := self._next()) is not yaml.MappingEndEvent:
            if not isinstance(key, yaml.ScalarEvent) or key.tag:
                self._refuse(key, "a key must be plain text")
            if key.value == "<<" and not key.style:
                self._refuse(key, "merging with << is not supported; write the keys out")
            if key.value in members:
                self._refuse(key, f"the key `{key.value}` appears twice")
            members[key.value] = self._value(self._next(), depth)
        return members

    def _refuse(self, event: Any, reason: str) -> NoReturn:
        raise GrammarFileError(f"{self._path}:{event.start_mark.line + 1}", reason)
