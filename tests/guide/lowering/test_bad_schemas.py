from functools import reduce

import pytest

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.guide.lowering import limits, lower_schema
from formwork.guide.lowering.builder import UnsatisfiableError
from tests.guide.lowering.probing import Probe


def needing(member):
    return {"type": "object", "properties": {"a/b": member}, "required": ["a/b"]}


def nested(depth, wrap):
    return reduce(lambda inner, _: wrap(inner), range(depth), {})


def chain(length, link):
    definitions = {f"d{index}": link({"$ref": f"#/$defs/d{index + 1}"}) for index in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": definitions | {f"d{length}": {"type": "string"}}}


@pytest.mark.parametrize(
    ("member", "keyword"),
    [
        ({"type": "integer", "minimum": 1.2, "maximum": 1.8}, "minimum"),
        ({"type": "integer", "multipleOf": 10, "minimum": 1, "maximum": 9}, "multipleOf"),
        ({"type": "string", "pattern": "^a$", "minLength": 2}, "pattern"),
        ({"type": "string", "enum": [1]}, "enum"),
        ({"allOf": [{"type": "string"}, {"type": "null"}]}, "allOf"),
        ({"oneOf": [{}, {}]}, "oneOf"),
        ({"type": "array", "items": {"type": "boolean"}, "uniqueItems": True, "minItems": 3}, "uniqueItems"),
        ({"type": "object", "required": ["x"], "additionalProperties": False}, "required"),
        (needing({"$ref": "#/properties/a~1b"}), "required"),
    ],
)
def test_a_schema_that_nothing_satisfies_is_refused_at_its_cause(member, keyword):
    with pytest.raises(UnsatisfiableError, match=f"#/properties/a~1b:.*`{keyword}`"):
        lower_schema(Constraint.from_schema(needing(member)))


def test_false_is_refused():
    with pytest.raises(UnsatisfiableError):
        lower_schema(Constraint.from_schema(False))


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (chain(40, lambda link: {"anyOf": [link, link]}), r"#/\$defs/d\d+/anyOf/0/\$ref is past the limit"),
        (chain(3000, lambda link: {"items": link}), "nested too deeply"),
        ({"description": "x" * 2_000_000}, "2000000 characters"),
        ({"prefixItems": [{}] * 30_000}, "30000 subschemas"),
        (chain(3000, lambda link: link), "nested too deeply"),
        (nested(128, lambda inner: {"items": inner}), "128 levels"),
        (nested(11, lambda inner: {"allOf": [inner], "unevaluatedProperties": False}), "10 around one another"),
        (nested(11, lambda inner: {"contains": inner, "unevaluatedItems": False}), "10 around one another"),
        ({"type": "object", "required": [f"p{index}" for index in range(30_000)]}, "25000 rules"),
        ({"pattern": "[" * 200_000}, "no regular expression"),
    ],
)
def test_a_schema_that_would_blow_up_is_refused(schema, cause, monkeypatch):
    monkeypatch.setattr(limits, "LOWERING_SECONDS", 60)  # on a busy machine, that limit would come first
    with pytest.raises(ConstraintError, match=cause):
        lower_schema(Constraint.from_schema(schema))


def test_lowering_stops_at_its_time_limit(monkeypatch):
    monkeypatch.setattr(limits, "LOWERING_SECONDS", -1)
    with pytest.raises(ConstraintError, match=r"too complex.* at #"):
        lower_schema(Constraint.from_schema({"title": "not in the cache", "type": "string"}))


@pytest.mark.parametrize("keyword", ["items", "contains", "additionalProperties", "unevaluatedItems"])
def test_a_schema_at_the_limit_of_depth_is_enforced(keyword):
    probe = Probe(nested(127, lambda inner: {keyword: inner, "maxItems": 1}))
    assert probe.admits(reduce(lambda inner, _: [inner], range(127), 1))
    assert not probe.admits([1, 2])


def test_a_value_too_deep_or_long_to_read_fails_its_check():
    probe = Probe({"items": {"$ref": "#"}, "uniqueItems": True})
    assert probe.checks_admit("[" * 128 + "]" * 128)
    assert not probe.checks_admit("[" * 2000 + "]" * 2000)
    assert not probe.checks_admit(f"[{'9' * 5000}]")


def test_long_lists_of_numbers_are_enforced():
    listed, excluded = Probe({"enum": [*range(-9000, 30_000)]}), Probe({"not": {"enum": [*range(5000)]}})
    assert [listed.admits(value) for value in (-9000, 29_999, 30_000)] == [True, True, False]
    assert [excluded.admits(value) for value in (4999, 5000)] == [False, True]


def test_large_but_plain_schemas_are_enforced():
    wide = Probe({"type": "object", "properties": {f"p{index}": {"type": "null"} for index in range(1200)}})
    assert wide.admits({"p7": None, "p1199": None})
    assert not wide.admits({"p1199": 1})
    assert Probe({"type": "array", "maxItems": 10**18, "items": {"maxLength": 10**18}}).admits(["a"])
    assert Probe({"type": "number", "maximum": 1.7976931348623157e308, "minimum": 5e-324}).admits(0.001)
