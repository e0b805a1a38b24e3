"""Which signals a rollout watches. What the new schema changes on purpose is left out."""

import json
from collections.abc import Collection, Iterator

from formwork.constraint import Constraint
from formwork.errors import RequestError
from formwork.ladder.rollout.domains import Domain, domains
from formwork.ladder.rollout.signals import HEALTH, Plan, Signal

NULL_RISE = 0.05
SHIFT = 0.10
TAKEOVER = 1.0  # a new value may take a share, but not nearly every answer
MAX_SIGNALS = 2_000


def plan_for(old: Constraint, new: Constraint, expected: Collection[str] = (), stamped: Collection[str] = ()) -> Plan:
    """`expected` holds pointers, and names of health signals, that the operator knows will change."""
    before, after = domains(old), domains(new)
    expected = {name if name.startswith("/") else name.replace("-", " ") for name in expected}
    if unknown := sorted(expected - {*(signal.name for signal in HEALTH), *before, *after, "/"}):
        health = ", ".join(signal.name.replace(" ", "-") for signal in HEALTH)
        raise RequestError(f"{unknown[0]!r} is not the pointer of a field, nor / for all, nor one of {health}.")
    unwatched = {"" if pointer == "/" else pointer for pointer in (*expected, *stamped)}
    content = list(_content(before, after, unwatched)) if old.kind == new.kind else []
    content.sort(key=lambda signal: signal.value is not None)  # one huge enum must not crowd out the null rates
    return (*(signal for signal in HEALTH if signal.name not in expected), *content[:MAX_SIGNALS])


def _content(before: dict[str, Domain], after: dict[str, Domain], unwatched: set[str]) -> Iterator[Signal]:
    comparable: set[str] = set()
    for pointer, new in after.items():
        old, parent = before.get(pointer), pointer.rpartition("/")[0]
        if old is None or pointer in unwatched or (pointer and parent not in comparable):
            continue
        if (old.nullable, old.shapes) == (new.nullable, new.shapes):  # or its members come and go with it
            comparable.add(pointer)
        yield from _signals(pointer, old, new)


def _signals(pointer: str, old: Domain, new: Domain) -> Iterator[Signal]:
    """A new value takes its share from the old ones, so they may fall. The share of a removed one makes them rise."""
    may_fall, may_rise = new.exceeds(old), old.exceeds(new)
    if may_fall and may_rise:
        return
    name, fall = pointer or "the answer", None if may_fall else SHIFT
    if old.nullable == new.nullable and (new.nullable or (old.can_be_empty and new.can_be_empty)):
        yield Signal(f"{name} is null", None if may_rise else NULL_RISE, fall, pointer)
    elif new.nullable:
        yield Signal(f"{name} is null", TAKEOVER, None, pointer)
    for key, value in new.values.items() if len(old.values) > 1 or old.is_open or old.nullable else ():
        label = f"{name} = {json.dumps(value, ensure_ascii=False)}"
        if key in old.values:
            yield Signal(label, None if may_rise else SHIFT, fall, pointer, value)
        elif may_fall:
            yield Signal(label, TAKEOVER, None, pointer, value)
