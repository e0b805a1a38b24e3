"""An array: first what each item must fit, and then the items."""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import NamedTuple

from jsonschema_rs.canonical.json import to_string as canonical_text

from formwork.grammars.diff.search.demands import SOME_ITEM, among, failed
from formwork.grammars.diff.search.finds import Find, Finder, Found, Miss, first, holding, numbered, unproven
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.nodes import ANYTHING, Node, Shape

MAX_STATES = 70_000


class Tally(NamedTuple):
    """From the index `start` on, `least` to `most` items fit the node."""

    node: Node
    least: int
    most: int | None
    start: int = 0


def find_array(case: Case, finder: Finder) -> Find:
    return _with_twins(case, finder) if failed(case, "uniqueItems") else _array(case, finder)


def _array(case: Case, finder: Finder) -> Find:
    shapes = _layout(case, finder, lambda find: isinstance(find, Found))
    if isinstance(shapes, Miss):
        return Miss.EMPTY if _layout(case, finder, lambda find: find is not Miss.EMPTY) is Miss.EMPTY else Miss.UNKNOWN
    if case.every("uniqueItems"):
        found = _distinct(shapes, finder)
        if found is Miss.EMPTY and not case.prefix_length:
            return Miss.EMPTY if _distinct([case.item(0)] * case.span("Items")[0], finder) is found else Miss.UNKNOWN
        return unproven(found)
    items = [item for item in map(finder.find, shapes) if isinstance(item, Found)]
    return holding([item.value for item in items], items)


def _tallies(case: Case) -> list[Tally]:
    tallies = [Tally(*held) for held in case.every("contains")]
    return tallies + [Tally(node, 1, None, start) for start, node in case.every(SOME_ITEM)]


def _layout(case: Case, finder: Finder, is_usable: Callable[[Find], bool]) -> list[Shape] | Miss:
    """The item shapes of a shortest array. Breadth first, over its length so far and its tallies."""
    tallies, (least, most) = _tallies(case), case.span("Items")
    if most is not None and most < least:
        return Miss.EMPTY
    horizon = max(least, case.prefix_length, *(tally.start for tally in tallies))  # later indexes are all alike
    start = (0,) * (len(tallies) + 1)
    ways: dict[tuple[int, ...], tuple[tuple[int, ...], Shape]] = {start: (start, ())}
    queue = [(start, 0)]
    for state, length in queue:
        if length >= least and all(count >= tally.least for tally, count in zip(tallies, state[1:], strict=True)):
            shapes = []
            while state != start:
                state, shape = ways[state]
                shapes.append(shape)
            return shapes[::-1]
        if len(queue) > MAX_STATES:
            return Miss.UNKNOWN
        for told, counts in _next_items(tallies, state) if length != most else ():
            following, shape = (min(length + 1, horizon), *counts), (*case.item(length), *told)
            if following not in ways and is_usable(finder.find(shape)):
                ways[following] = state, shape
                queue.append((following, length + 1))
    return Miss.EMPTY


def _next_items(tallies: list[Tally], state: tuple[int, ...]) -> Iterator[tuple[Shape, list[int]]]:
    """What one more item may be told to fit, and the counts after it."""
    index, *counts = state
    moves = []
    for tally, count in zip(tallies, counts, strict=True):
        # With no upper limit a match may go uncounted, and then no item needs a negation.
        miss = (ANYTHING if tally.most is None else tally.node.negated, count)
        has_room = count < (tally.least if tally.most is None else tally.most)
        moves.append([(tally.node, count + 1), miss] if has_room and index >= tally.start else [miss])
    for move in product(*moves):
        yield tuple(node for node, _ in move), [count for _, count in move]


def _distinct(shapes: list[Shape], finder: Finder) -> Find:
    """Each item is the first that will do, so running out is a proof only where all the shapes are the same."""
    items: dict[str, Found] = {}
    for shape in shapes:
        item = finder.find(shape)
        if isinstance(item, Found) and canonical_text(item.value) in items:
            item = _another(item, items, shape, finder)
        if isinstance(item, Miss):
            return item
        items[canonical_text(item.value)] = item
    return holding([item.value for item in items.values()], items.values())


def _another(item: Found, taken: dict[str, Found], shape: Shape, finder: Finder) -> Find:
    """Barring each earlier item makes the search slow, so numbering the first is tried before that."""
    for value in numbered(item.value, len(taken)):
        if canonical_text(value) not in taken and all(finder.accepts(node, value) for node in shape):
            return Found(value, item.size)
    return finder.find((*shape, Node({"notEnum": {text: held.value for text, held in taken.items()}})))


def _with_twins(case: Case, finder: Finder) -> Find:
    """An array in which some item comes twice."""
    most = case.span("Items")[1]
    places = range(case.prefix_length + 2 if most is None else min(case.prefix_length + 2, most))
    return first(_with_twins_at(early, late, case, finder) for early, late in combinations(places, 2))


def _with_twins_at(early: int, late: int, case: Case, finder: Finder) -> Find:
    long_enough = case.joined((Node({"minItems": late + 1}),))
    twin = finder.find((*case.item(early), *case.item(late)))
    if twin is Miss.EMPTY or _array(long_enough, finder) is Miss.EMPTY:
        return Miss.EMPTY
    if isinstance(twin, Miss):
        return twin
    prefix = [among([twin.value]) if index in (early, late) else ANYTHING for index in range(late + 1)]
    return unproven(_array(long_enough.joined((Node({"prefixItems": prefix}),)), finder))
