"""Whether `max_tokens` leaves room. Lint loads no tokenizer, so tokens are estimated."""

import math
import re
from collections.abc import Iterator
from functools import cache

from formwork.grammars.lint.finding import Finding
from formwork.grammars.version import Version
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import Shape
from formwork.guide.lowering.plan import Plan

HEADROOM = 1.5
CHARACTERS_A_TOKEN = 4  # in prose
SIZED_DEPTH = 6
SHORT_VALUE = 3  # tokens of a number, or of a string that has no limit
# About one token each, to a small English vocabulary. It takes two for most characters of other scripts.
_PIECE = re.compile(r" ?[A-Za-z]{1,8}| ?[!-/:-@\[-`{-~]{1,3}|\s+|.")


def estimated_tokens(text: str) -> int:
    return len(_PIECE.findall(text)) + sum(ord(character) > 0x7FF for character in text)


def budget_findings(version: Version, plan: Plan | None, texts: list[str]) -> Iterator[Finding]:
    """`texts` are the answers of the examples and the golden cases."""
    if (budget := version.definition.max_tokens) is None:
        return
    seen = max(map(estimated_tokens, texts), default=0)
    allowed = _Sizes(plan).of(plan.root, SIZED_DEPTH) if plan else 0
    if seen * HEADROOM > budget:
        cause, remedy = f"the longest example or golden answer takes about {seen}", ""
    elif allowed > budget:
        cause, remedy = f"the schema's limits allow an answer of about {allowed}", ", or tighten the limits"
    else:
        return
    remedy = f"Raise it to {max(math.ceil(seen * HEADROOM), allowed)}{remedy}."
    message = f"`max_tokens` is {budget}, and {cause} tokens."
    yield Finding("advice", "tight-budget", version.source.place("max_tokens"), "", message, remedy)


class _Sizes:
    """The tokens of a value that has every field and reaches every limit. What has no limit counts as short."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.of = cache(self._of)

    def _of(self, shape: Shape, depth: int) -> int:
        return max((self._of_case(case, depth) for case in self._plan.cases(shape)), default=0) if depth else 0

    def _of_case(self, case: Case, depth: int) -> int:
        if case.values is not None:
            return max(map(estimated_tokens, case.values))
        sizes = [SHORT_VALUE if case.types - {"null", "boolean"} else 1]
        if "string" in case.types:
            least, most = case.span("Length")
            sizes.append(1 + (most or least) // CHARACTERS_A_TOKEN)
        if "array" in case.types and (case.every("items") or case.prefix_length):
            least, most = case.span("Items")
            count = max(least, case.prefix_length, 1) if most is None else most
            items = [1 + self.of(case.item(index), depth - 1) for index in range(case.prefix_length + 1)]
            sizes.append(1 + sum(items[:-1][:count]) + items[-1] * max(count - case.prefix_length, 0))
        if "object" in case.types:
            sizes.append(
                1 + sum(estimated_tokens(name) + 2 + self.of(case.member(name), depth - 1) for name in case.names)
            )
        return max(sizes)
