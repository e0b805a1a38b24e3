"""The places where a search must choose: a branch of a union, or a way to fail a subschema."""

from collections.abc import Iterator
from typing import Any

from formwork.grammars.diff.search.demands import FAILS, SOME_ITEM, SOME_MEMBER, Failure, SomeMember, among, matching
from formwork.grammars.diff.search.graph import RESTATED
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.negation import UNMASKED_TYPES, having, lacking, ways_to_fail
from formwork.guide.lowering.nodes import ANYTHING, ARRAY, OBJECT, TYPES, UNMASKED, Node, Shape, type_of
from formwork.verdict.dialect import GROUNDED


def choices_of(part: Node) -> list[Node]:
    """Each is a node of one keyword, so a value can be tested against it alone."""
    keywords = part.keywords
    choices = [Node({keyword: keywords[keyword]}) for keyword in ("anyOf", "oneOf", "if", "not") if keyword in keywords]
    for name, needs in keywords.get("dependencies", ()):
        choices.append(Node({"if": (Node({"type": OBJECT, "required": [name]}), needs, ANYTHING)}))
    barred = keywords.get("notEnum", {})
    return choices + [Node({"notEnum": {text: held}}) for text, held in barred.items() if isinstance(held, dict | list)]


def options_of(choice: Node) -> list[Shape]:
    """A value fits the choice exactly if it fits one of these."""
    [(keyword, held)] = choice.keywords.items()
    match keyword:
        case "anyOf":
            return [(branch,) for branch in held]
        case "oneOf":
            others = [branch.negated for branch in held]
            return [(branch, *others[:index], *others[index + 1 :]) for index, branch in enumerate(held)]
        case "if":
            return [(held[0], held[1]), (held[0].negated, held[2])]
        case "not":
            ways = [way for part in held.parts for key in part.keywords for way in _ways_to_fail(part, key)]
            return sorted(ways, key=_obscurity)
        case _:
            return [(way,) for value in held.values() for way in _ways_to_differ(value)]


def _obscurity(way: Shape) -> int:
    """A witness about a declared field says more than one about a made-up name."""
    return sum(SOME_MEMBER in node.keywords or FAILS in node.keywords for node in way)


def _ways_to_fail(part: Node, keyword: str) -> Iterator[Shape]:
    """Masks leave some negations to a check. A proof needs them spelled out."""
    held = part.keywords[keyword]
    match keyword:
        case "oneOf":
            yield tuple(branch.negated for branch in held)
            yield from ((branch, Node({"anyOf": held[index + 1 :]})) for index, branch in enumerate(held[:-1]))
        case "patternProperties":
            yield from (_some_member((matching(pattern),), member.negated) for pattern, member in held.items())
        case "additionalProperties":
            named = [
                among(part.keywords.get("properties", ())),
                *map(matching, part.keywords.get("patternProperties", ())),
            ]
            yield _some_member(tuple(node.negated for node in named), held.negated)
        case "propertyNames":
            yield _some_member((held.negated,), ANYTHING)
        case "items":
            yield (Node({"type": ARRAY, SOME_ITEM: (len(part.keywords.get("prefixItems", ())), held.negated)}),)
        case _ if keyword in (RESTATED, GROUNDED):
            pass
        case _ if keyword in UNMASKED_TYPES or keyword == UNMASKED:
            yield (Node({"type": UNMASKED_TYPES.get(keyword, TYPES), FAILS: Failure(keyword, part)}),)
        case _:
            yield from ways_to_fail(Node({keyword: held}), Case())


def _some_member(key: Shape, value: Node) -> Shape:
    return (Node({"type": OBJECT, SOME_MEMBER: SomeMember(key, value)}),)


def _ways_to_differ(value: dict[str, Any] | list[Any]) -> Iterator[Node]:
    yield Node({"type": TYPES - {type_of(value)}})
    if isinstance(value, dict):
        yield from (having(name, among([member]).negated) for name, member in value.items())
        yield from map(lacking, value)
        yield Node({"minProperties": len(value) + 1})
        return
    for index, item in enumerate(value):
        yield Node({"minItems": index + 1, "prefixItems": [ANYTHING] * index + [among([item]).negated]})
    yield Node({"minItems": len(value) + 1})
    if value:
        yield Node({"maxItems": len(value) - 1})
