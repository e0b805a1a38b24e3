"""An object with its required properties, one for each demand that some property be so, and enough in all."""

from collections.abc import Iterator

from formwork.grammars.diff.search.demands import ANY_STRING, SOME_MEMBER, SomeMember, among, matching
from formwork.grammars.diff.search.finds import Find, Finder, Found, Miss, first, holding, numbered, unproven
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.negation import having
from formwork.guide.lowering.nodes import ANYTHING, Shape


def find_object(case: Case, finder: Finder) -> Find:
    demands: list[SomeMember] = case.every(SOME_MEMBER)
    if len(demands) > 1 and any(_meeting([demand], case, finder) is Miss.EMPTY for demand in demands):
        return Miss.EMPTY
    return _meeting(demands, case, finder)


def _meeting(demands: list[SomeMember], case: Case, finder: Finder) -> Find:
    if not demands:
        return _filled(case, finder)
    demand, *rest = demands

    def placed(name: Found) -> Find:
        found = _meeting(rest, case.joined((having(name.value, demand.value),)), finder)
        # A made-up name stands for all that match the same patterns, but a later demand might tell them apart.
        return unproven(found) if rest and name.value not in case.names else found

    return first(placed(name) if isinstance(name, Found) else name for name in _names_for(demand, case, finder))


def _filled(case: Case, finder: Finder) -> Find:
    least, most = case.span("Properties")
    if most is not None and most < max(least, len(case.required)):
        return Miss.EMPTY
    members: dict[str, Find] = {}
    for name in case.required:
        members[name] = finder.find(case.member(name)) if _may_be_named(name, case, finder) else Miss.EMPTY
        if members[name] is Miss.EMPTY:
            return Miss.EMPTY
    if len(members) < least and (miss := _pad(members, least, case, finder)):
        return miss
    found = {name: member for name in (*case.names, *members) if isinstance(member := members.get(name), Found)}
    if len(found) < len(members):
        return Miss.UNKNOWN
    return holding({name: member.value for name, member in found.items()}, found.values())


def _pad(members: dict[str, Find], least: int, case: Case, finder: Finder) -> Miss | None:
    """Adds members up to `minProperties`."""
    while len(members) < least:
        name = _name_like(members, case, finder) or first(
            _names_for(SomeMember((among(members).negated,), ANYTHING), case, finder)
        )
        if isinstance(name, Miss):
            return name
        members[name.value] = finder.find(case.member(name.value))
    return None


def _name_like(members: dict[str, Find], case: Case, finder: Finder) -> Found | None:
    """Barring each earlier name makes the search slow, so numbering a made-up one is tried before that."""
    made_up = next((name for name in members if name not in case.names), None)
    for name in numbered(made_up, len(members)):
        if (
            name not in members
            and _may_be_named(name, case, finder)
            and isinstance(finder.find(case.member(name)), Found)
        ):
            return Found(name)
    return None


def _may_be_named(name: str, case: Case, finder: Finder) -> bool:
    return all(finder.accepts(rule, name) for rule in case.every("propertyNames"))


def _names_for(demand: SomeMember, case: Case, finder: Finder) -> Iterator[Find]:
    """Each declared name that could meet the demand, and then one other for each set of patterns."""
    for name in case.names:
        finder.tick()
        if all(finder.accepts(node, name) for node in demand.key) and _may_be_named(name, case, finder):
            value = finder.find((*case.member(name), demand.value))
            yield Found(name) if isinstance(value, Found) else value
    if case.patterns or finder.find((*case.member_matching([]), demand.value)) is not Miss.EMPTY:
        key = (ANY_STRING, *demand.key, *case.every("propertyNames"), among(case.names).negated)
        for matched, shape in _regions(key, case.patterns, finder):
            value = finder.find((*case.member_matching(matched), demand.value))
            yield finder.find(shape) if isinstance(value, Found) else value


def _regions(key: Shape, patterns: list[str], finder: Finder) -> Iterator[tuple[list[str], Shape]]:
    """Each set of the patterns that such a name can match, with the shape of the names that do."""
    if finder.find(key) is Miss.EMPTY:
        return
    if not patterns:
        yield [], key
        return
    pattern, *rest = patterns
    yield from _regions((*key, matching(pattern).negated), rest, finder)
    yield from (([pattern, *matched], shape) for matched, shape in _regions((*key, matching(pattern)), rest, finder))
