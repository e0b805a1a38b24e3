"""A Lark grammar under construction, which can drop the rules that derive nothing."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from json.encoder import encode_basestring
from threading import Lock

from cachetools import LRUCache, cached
from llguidance import LLMatcher, LLParserLimits

from formwork.errors import ConstraintError
from formwork.verdict.notations import byte_tokenizer

MAX_NAMES = 25_000  # of rules and terminals; llguidance takes a second for so many, and cannot be interrupted
MAX_RULE_DEPTH = 1000  # llguidance follows rules by recursion, and a few thousand overflow its stack
PROBE_LIMITS = LLParserLimits(initial_lexer_fuel=300_000, verbose_errors=False)
RULE = re.compile(r"r\d+")

# llguidance would repeat an ignored lexeme without end, so each gap belongs to a punctuation mark.
GAP = r"/( |\n( {0,64}|\t{1,16}))?/"
PUNCTUATION = f"""
COMMA: "," {GAP}
COLON: /: ?/
LBRACE: "{{" {GAP}
RBRACE: {GAP} "}}"
LBRACKET: "[" {GAP}
RBRACKET: {GAP} "]"
MINUS: "-"
"""
EMPTY_OBJECT, EMPTY_ARRAY = 'LBRACE "}"', 'LBRACKET "]"'  # with one gap, not two


def literal(text: str) -> str:
    return encode_basestring(text).replace("\x7f", r"\u007f")


@cached(LRUCache(4096), key=lambda expression: hashlib.sha256(expression.encode()).digest(), lock=Lock())
def probe(expression: str) -> bool | None:
    """Whether a terminal matches anything, or None if it is too hard for llguidance."""
    grammar = f'start: T | "\\u0001"\nT: {expression}'
    matcher = LLMatcher(byte_tokenizer(), grammar, log_level=0, limits=PROBE_LIMITS)
    mask = int.from_bytes(matcher.compute_bitmask(), "little")
    return None if matcher.is_error() else mask != 1 << 1


class Rules:
    """An alternative is Lark text. It is dropped if any rule that it names derives nothing."""

    def __init__(self) -> None:
        self._alternatives: dict[str, list[str]] = {}
        self._shared: dict[tuple[str, ...], str] = {}
        self._leaves: dict[str, str] = {}

    def declare(self) -> str:
        name = f"r{len(self._alternatives)}"
        self._alternatives[name] = []
        self._refuse_too_many()
        return name

    def define(self, name: str, alternatives: Iterable[str]) -> None:
        self._alternatives[name] = list(dict.fromkeys(alternatives))

    def rule(self, *alternatives: str) -> str:
        if alternatives not in self._shared:
            self._shared[alternatives] = name = self.declare()
            self.define(name, alternatives)
        return self._shared[alternatives]

    def terminal(self, expression: str) -> str:
        self._refuse_too_many()
        return self._leaves.setdefault(expression, f"T{len(self._leaves)}")

    def opaque(self, body: str, parametric: bool = False) -> str:
        """A rule that names terminals only and derives something. `SELF` in a parametric one is its own name."""
        return self._leaves.setdefault(body, f"{'p' if parametric else 'j'}{len(self._leaves)}")

    def _refuse_too_many(self) -> None:
        if len(self._alternatives) + len(self._leaves) > MAX_NAMES:
            raise ConstraintError(f"The schema at # is too complex: its mask would need over {MAX_NAMES} rules")

    def alive(self) -> dict[str, list[str]]:
        """The rules that derive something, each with its alternatives that do."""
        owners, waiting = defaultdict(list), defaultdict(list)
        for name, texts in self._alternatives.items():
            for text in texts:
                owners[text].append(name)
        needs = {text: set(RULE.findall(text)) for text in owners}
        for text, names in needs.items():
            for name in names:
                waiting[name].append(text)
        alive: dict[str, list[str]] = {}
        ready = [text for text, names in needs.items() if not names]
        for text in ready:
            for name in owners[text]:
                for waiter in waiting.pop(name, ()):
                    needs[waiter].remove(name)
                    if not needs[waiter]:
                        ready.append(waiter)
                alive.setdefault(name, []).append(text)
        return alive

    def lark(self, start: str, alive: dict[str, list[str]]) -> str:
        bodies = {"start": start}
        stack = [iter([start])]
        while stack:
            if (name := next(stack[-1], None)) is None:
                stack.pop()
            elif name not in bodies:
                bodies[name] = " | ".join(alive[name])
                stack.append(iter(RULE.findall(bodies[name])))
                if len(stack) > MAX_RULE_DEPTH:
                    raise ConstraintError("The schema at # is nested too deeply")
        for body, name in self._leaves.items():
            bodies[f"{name}::_" if name[0] == "p" else name] = body.replace("SELF", name) if name[0] == "p" else body
        return "\n".join(f"{name}: {body}" for name, body in bodies.items()) + PUNCTUATION
