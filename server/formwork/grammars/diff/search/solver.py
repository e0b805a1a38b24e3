"""The search: build a value for what is certain so far, and split only on a choice that this value gets wrong."""

import json
import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from formwork.grammars.diff.search.arrays import find_array
from formwork.grammars.diff.search.choices import choices_of, options_of
from formwork.grammars.diff.search.demands import FAILS
from formwork.grammars.diff.search.finds import Find, Found, Miss, first, unproven
from formwork.grammars.diff.search.graph import UNEVALUATED, Graph
from formwork.grammars.diff.search.numbers import find_number
from formwork.grammars.diff.search.objects import find_object
from formwork.grammars.diff.search.strings import find_string
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import NUMBERS, OBJECT, Node, Shape, shape_of

MAX_SPLITS = 400  # for one value, so that a hard field leaves time for the others


class OutOfTimeError(Exception):
    pass


class Clock:
    """Counts this thread's own time, so that a busy machine gives the same answers."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    def tick(self) -> None:
        if time.thread_time() > self._end:
            raise OutOfTimeError


class Solver:
    def __init__(self, graph: Graph, clock: Clock) -> None:
        self.accepts, self.tick = graph.accepts, clock.tick
        self.choices_of, self.options_of = cache(choices_of), cache(options_of)
        self._is_dynamic = graph.is_dynamic
        self._known: dict[frozenset[Node], Find] = {}
        self._open: dict[frozenset[Node], bool] = {}  # whether each has been assumed empty

    def outside(self, shape: Shape, other: Shape) -> Find:
        """A value that fits `shape` and not `other`."""
        try:
            found = first(self.find((*shape, node.negated)) for node in other)
        except (OutOfTimeError, RecursionError):
            return Miss.UNKNOWN
        # Under `$dynamicRef` a subschema means nothing on its own, so no proof can be put together from them.
        return unproven(found) if self._is_dynamic else found

    def find(self, shape: Shape) -> Find:
        """A smallest value never holds another that would do in its place, so a goal met again counts as empty."""
        self.tick()
        shape = shape_of(*shape)
        goal = frozenset(shape)
        if goal in self._open:
            self._open[goal] = True
            return Miss.EMPTY
        if goal not in self._known:
            self._known[goal] = self._settle(goal, shape)
        return self._known[goal]

    def _settle(self, goal: frozenset[Node], shape: Shape) -> Find:
        self._open[goal], earlier = False, len(self._known)
        found: Find = Miss.UNKNOWN
        try:
            found = _Search(self, shape).run()
        finally:
            if self._open.pop(goal) and found is not Miss.EMPTY:
                for other in list(islice(reversed(self._known), len(self._known) - earlier)):
                    if self._known[other] is Miss.EMPTY:  # its proof may rest on the assumption that just fell
                        del self._known[other]
        return found


class _Branch(NamedTuple):
    case: Case
    pending: tuple[Node, ...]  # the choices not yet made
    guess: Find  # fits the case, but maybe not the choices
    is_solved: bool = False


class _Search:
    def __init__(self, solver: Solver, shape: Shape) -> None:
        self._solver, self._shape = solver, shape
        self._splits = 0

    def run(self) -> Find:
        return first(map(self._explore, self._narrowed(Case(), (), [self._shape])))

    def _fits(self, value: Any) -> bool:
        return all(self._solver.accepts(node, value) for node in self._shape)

    def _explore(self, branch: _Branch) -> Find:
        if branch.is_solved:
            return branch.guess
        self._splits += 1
        if not branch.pending or self._splits > MAX_SPLITS:
            return Miss.UNKNOWN
        splits = []
        for choice in self._unmet(branch) or branch.pending:
            rest = tuple(other for other in branch.pending if other is not choice)
            splits.append(split := list[_Branch]())
            for narrower in self._narrowed(branch.case, rest, self._solver.options_of(choice)):
                if narrower.is_solved:
                    return narrower.guess
                split.append(narrower)
            if len(split) <= 1:
                break
        narrowest = min(splits, key=len)
        return first(map(self._explore, narrowest))

    def _unmet(self, branch: _Branch) -> list[Node]:
        if not isinstance(branch.guess, Found):
            return []
        return [choice for choice in branch.pending if not self._solver.accepts(choice, branch.guess.value)]

    def _narrowed(self, case: Case, pending: tuple[Node, ...], options: list[Shape]) -> Iterator[_Branch]:
        """The options that are not plainly empty."""
        known = set(case.parts)
        for option in options:
            self._solver.tick()
            if any(node.negated in known for node in option) or self._starves_a_member(case, option):
                continue
            parts = tuple(dict.fromkeys(part for node in option for part in node.parts if part not in known))
            narrower = case.joined(parts)
            if (guess := self._guess(narrower)) is not Miss.EMPTY:
                choices = tuple(choice for part in parts for choice in self._solver.choices_of(part))
                yield _Branch(narrower, pending + choices, guess, isinstance(guess, Found) and self._fits(guess.value))

    def _starves_a_member(self, case: Case, option: Shape) -> bool:
        """An object has two ways to fail for each property. Ruling most out unjoined keeps a wide one linear."""
        return any(node.keywords.get("type") == OBJECT for node in option) and any(
            self._solver.find((*case.member(name), member)) is Miss.EMPTY
            for node in option
            for name, member in node.keywords.get("properties", {}).items()
            if node.source is None and (name in case.required or name in node.keywords.get("required", ()))
        )

    def _guess(self, case: Case) -> Find:
        if _contradicts_itself(case):
            return Miss.EMPTY
        if case.values is not None:  # read from canonical text, in which 1.0 is 1
            return first(self._listed(text) for text in case.values)
        return first(self._by_type(case))

    def _listed(self, text: str) -> Find:
        self._solver.tick()
        return Found(value, len(text)) if self._fits(value := json.loads(text)) else Miss.EMPTY

    def _by_type(self, case: Case) -> Iterator[Find]:
        words = [None] * ("null" in case.types) + [False, True] * ("boolean" in case.types)
        yield from (Found(word) for word in words if word not in case.excluded("null", "boolean"))
        if case.types & NUMBERS:
            yield find_number(case)
        for kind, find in (("string", find_string), ("array", find_array), ("object", find_object)):
            if kind in case.types:
                yield find(case, self._solver)


def _contradicts_itself(case: Case) -> bool:
    parts = set(case.parts)
    return any(parts.issuperset(node.parts) for node in case.every("not")) or any(
        part in parts if keyword in UNEVALUATED else part.keywords[keyword] in case.every(keyword)
        for keyword, part in case.every(FAILS)
    )
