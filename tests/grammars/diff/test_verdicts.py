import jsonschema
import pytest

from formwork.errors import ConstraintError
from formwork.grammars.diff import comparison
from tests.grammars.diff.schemas import INTEGER, NULL, NUMBER, STRING, array, closed, diff, opened, shapes, tree

DRAFT_4, DRAFT_7 = "http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-07/schema#"


def conditional(limit):
    rule = {"if": {"properties": {"kind": {"const": "a"}}}, "then": {"properties": {"size": {"maximum": limit}}}}
    return closed(kind={"enum": ["a", "b"]}, size=INTEGER) | rule


def is_valid(schema, value):
    """By another validator than Formwork's."""
    validator = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    return validator(schema, format_checker=jsonschema.FormatChecker()).is_valid(value)


# The first of each pair allows less than the second.
NARROW_AND_WIDE = {
    "optional field in a closed object": (closed(a=STRING), closed(a=STRING, b=STRING, optional=["b"])),
    "declared field in an open object": (opened(a=STRING, b=STRING), opened(a=STRING)),
    "required": (closed(a=STRING), closed(a=STRING, optional=["a"])),
    "closed": (opened(a=STRING) | {"additionalProperties": False}, opened(a=STRING)),
    "typed extras": ({"additionalProperties": INTEGER}, {"additionalProperties": NUMBER}),
    "null": (closed(a=STRING), closed(a={"anyOf": [STRING, NULL]})),
    "nullable": (STRING, STRING | {"type": ["string", "null"]}),
    "enum": ({"enum": ["a", "b"]}, {"enum": ["a", "b", "c"]}),
    "enum of objects": ({"const": {"a": [1]}}, closed(a=array({"const": 1}, maxItems=1))),
    "enum against range": ({"enum": [1, 2, 4]}, INTEGER | {"minimum": 1, "maximum": 4}),
    "integer": (INTEGER, NUMBER),
    "open bound": (NUMBER | {"exclusiveMaximum": 1}, NUMBER | {"maximum": 1}),
    "close bounds": (NUMBER | {"maximum": 0.1}, NUMBER | {"maximum": 0.1000001}),
    "multipleOf": (INTEGER | {"multipleOf": 6}, INTEGER | {"multipleOf": 3}),
    "cents": (NUMBER | {"multipleOf": 0.5}, NUMBER | {"multipleOf": 0.25}),
    "any number": (NUMBER | {"multipleOf": 0.25}, NUMBER),
    "length": (STRING | {"maxLength": 5000}, STRING | {"maxLength": 5001}),
    "length of a pattern": (STRING | {"pattern": r"^a-\d+x$", "maxLength": 900}, STRING | {"pattern": r"^a-\d+x$"}),
    "pattern": (STRING | {"pattern": r"^[A-Z]{2}-\d{4}$"}, STRING | {"pattern": r"^[A-Z]{2,3}-\d{4}$"}),
    "pattern against length": (STRING | {"pattern": "^[a-f]{3}$"}, STRING | {"maxLength": 3}),
    "pattern beyond ASCII": (STRING | {"pattern": "^[!-~]+$"}, STRING | {"pattern": "^[!-~\u4e00-\u9fff]+$"}),
    "pattern with a subtle gap": tuple(STRING | {"pattern": rf"^[\w.]+@[\w{dot}]+\.[a-z]{{2,}}$"} for dot in ("", ".")),
    "length of a format": tuple(STRING | {"format": "email", "maxLength": most} for most in (100, 254)),
    "huge bound": (NUMBER | {"maximum": 3.4e38}, NUMBER),
    "long and unique": tuple(array(closed(a=INTEGER), uniqueItems=True, maxItems=most) for most in (100, 200)),
    "format": (STRING | {"format": "date"}, STRING),
    "format against pattern": (STRING | {"format": "date"}, STRING | {"pattern": r"^\d{4}-\d\d-\d\d$"}),
    "email": (STRING | {"format": "email"}, STRING | {"minLength": 1}),
    "items": (array(array(closed(a=INTEGER))), array(array(closed(a=NUMBER)))),
    "maxItems": (array(STRING, maxItems=1000), array(STRING)),
    "unique": (array(closed(a=STRING), uniqueItems=True), array(closed(a=STRING))),
    "unique and longer": tuple(array(closed(a=STRING), uniqueItems=True, maxItems=most) for most in (4, 5)),
    "tuple": (array(False, prefixItems=[STRING, INTEGER]), array(False, prefixItems=[STRING, INTEGER, NULL])),
    "tuple against list": (array(INTEGER, prefixItems=[{"const": 1}]), array(INTEGER)),
    "contains": (array(INTEGER, contains={"const": 1}, minContains=2), array(INTEGER, contains={"minimum": 1})),
    "variant": (shapes(dot=NULL, box=INTEGER), shapes(dot=NULL, box=INTEGER, disc=NUMBER)),
    "within a variant": (shapes(dot=NULL, box=INTEGER), shapes(dot=NULL, box=NUMBER)),
    "overlap": ({"oneOf": [INTEGER, {"minimum": 2}]}, {"anyOf": [INTEGER, {"minimum": 2}]}),
    "recursion": (tree(INTEGER), tree(NUMBER)),
    "depth": (closed(label=NULL, children=array(closed(label=NULL, children={"const": []}))), tree(NULL)),
    "allOf": ({"allOf": [opened(a=STRING), {"required": ["a"]}]}, opened(a=STRING)),
    "condition": (conditional(3), conditional(4)),
    "dependency": (opened(a=NULL, b=NULL) | {"dependentRequired": {"a": ["b"]}}, opened(a=NULL, b=NULL)),
    "names": ({"propertyNames": {"pattern": "^x-"}}, {"propertyNames": {"minLength": 2}}),
    "pattern properties": ({"patternProperties": {"^x": INTEGER}}, {"patternProperties": {"^x-": INTEGER}}),
    "large count": tuple({"patternProperties": {".*": NULL}} | more for more in ({"maxProperties": 255}, {})),
    "count": ({"minProperties": 3}, {"minProperties": 2}),
    "unevaluated": ({"allOf": [opened(a=NULL)], "unevaluatedProperties": False}, opened(a=NULL)),
    "beside what no mask says": tuple(closed(a={"pattern": r"(a)\1\b"}, b=each) for each in (INTEGER, NUMBER)),
    "nothing": (False, NULL),
}
SAME = {
    "order": (closed(a=STRING, b={"enum": [1, 2]}), closed(b={"enum": [2, 1.0]}, a=STRING)),
    "annotations": (STRING, STRING | {"title": "Name", "description": "Who.", "default": "", "x-other": 1}),
    "reference": (closed(a=STRING), closed(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": STRING}}),
    "type list": ({"type": ["string", "null"], "maxLength": 3}, {"anyOf": [NULL, STRING | {"maxLength": 3}]}),
    "nullable": (STRING | {"nullable": True}, {"type": ["null", "string"]}),
    "const": ({"const": "a"}, STRING | {"enum": ["a"]}),
    "boolean": ({"type": "boolean"}, {"enum": [True, False]}),
    "few integers": (INTEGER | {"minimum": 1, "exclusiveMaximum": 4}, {"enum": [1, 2, 3]}),
    "finite pattern": (STRING | {"pattern": "^(on|off)$"}, {"enum": ["off", "on"]}),
    "pattern": (STRING | {"pattern": r"^\d{2,}$"}, STRING | {"pattern": "^[0-9][0-9]+$"}),
    "draft 4": (
        {"$schema": DRAFT_4, "type": "integer", "minimum": 0, "exclusiveMinimum": True},
        INTEGER | {"minimum": 1},
    ),
    "draft 7 tuple": (
        {"$schema": DRAFT_7, "items": [STRING], "additionalItems": False},
        {"prefixItems": [STRING], "maxItems": 1},
    ),
    "disjoint oneOf": (shapes(dot=NULL, box=INTEGER), shapes("anyOf", box=INTEGER, dot=NULL)),
    "union moved inwards": ({"anyOf": [closed(a=STRING), closed(a=NULL)]}, closed(a={"type": ["string", "null"]})),
    "allOf": ({"allOf": [opened(a=STRING), opened(b=NULL)]}, opened(a=STRING, b=NULL)),
    "unrolled": (tree(NULL), closed(label=NULL, children=array({"$ref": "#"}))),
    "unevaluated": ({"allOf": [opened(a=NULL)], "unevaluatedProperties": False}, closed(a=NULL, optional=["a"])),
    "unique booleans": tuple(array({"type": "boolean"}, uniqueItems=True) | more for more in ({}, {"maxItems": 2})),
}


@pytest.mark.parametrize(("narrow", "wide"), NARROW_AND_WIDE.values(), ids=NARROW_AND_WIDE)
def test_widening_breaks_with_a_witness_and_narrowing_does_not(narrow, wide):
    widened, narrowed = diff(narrow, wide), diff(wide, narrow)
    assert (widened.breaking, widened.reverse.breaking) == (True, False)
    assert (narrowed.breaking, narrowed.reverse.breaking) == (False, True)
    for direction in (widened, narrowed.reverse):
        assert is_valid(wide, direction.witness)
        assert not is_valid(narrow, direction.witness)
        assert direction.reason
    assert widened.changes
    assert narrowed.changes


@pytest.mark.parametrize(("one", "other"), SAME.values(), ids=SAME)
def test_another_spelling_is_no_change(one, other):
    for result in (diff(one, other), diff(other, one)):
        assert (result.breaking, result.reverse.breaking, result.changes) == (False, False, ())


def test_a_new_required_field_breaks_a_closed_reader_both_ways():
    result = diff(closed(a=NULL), closed(a=NULL, b={"enum": ["low"]}))
    assert (result.breaking, result.witness) == (True, {"a": None, "b": "low"})
    assert (result.reverse.breaking, result.reverse.witness) == (True, {"a": None})


def test_a_witness_may_be_null():
    assert diff(STRING, {"type": ["string", "null"]}).as_json().items() >= {"breaking": True, "witness": None}.items()


def test_a_proof_that_assumed_a_recursive_goal_empty_is_dropped_when_that_goal_is_not():
    def linked(value):
        one = closed(other={"$ref": "#/$defs/other"}, value=value, optional=["other"])
        return {"one": one, "other": closed(one={"$ref": "#/$defs/one"})}

    pair = closed(a={"$ref": "#/$defs/one"}, b={"$ref": "#/$defs/other"})
    either = {"anyOf": [opened(a={"$ref": "#/$defs/one"}), opened(b={"$ref": "#/$defs/other"})]}
    assert diff(either | {"$defs": linked(INTEGER)}, pair | {"$defs": linked(NUMBER)}).breaking is True


def test_grounding_is_listed_and_breaks_no_reader():
    result = diff(closed(city=STRING | {"x-formwork-grounded": True}), closed(city=STRING))
    assert (result.breaking, result.reverse.breaking) == (False, False)
    assert list(map(str, result.changes)) == ["/city: need no longer be a span of the input"]


def test_what_cannot_be_shown_is_undecided():
    assert diff(STRING | {"pattern": r"^(a+)\1$"}, STRING | {"pattern": r"^(a*a)\1$"}).breaking is None


def test_a_witness_too_large_to_print_is_not_built():
    doubling = {f"d{n}": closed(a={"$ref": f"#/$defs/d{n + 1}"}, b={"$ref": f"#/$defs/d{n + 1}"}) for n in range(40)}
    assert diff(NULL, {"$ref": "#/$defs/d0", "$defs": doubling | {"d40": NULL}}).breaking is None


def test_a_limit_too_large_to_pass_is_not_taken_for_no_limit():
    assert diff(STRING | {"maxLength": 2**31 - 1}, STRING).breaking is None


def test_running_out_of_time_is_undecided_and_says_so(monkeypatch):
    monkeypatch.setattr(comparison, "SECONDS", -1)
    result = diff(INTEGER, NUMBER)
    assert (result.breaking, result.reverse.breaking) == (None, None)
    assert [change.kind for change in result.changes] == ["incomplete"]


def test_an_invalid_schema_is_refused():
    with pytest.raises(ConstraintError, match="#/minLength"):
        diff(STRING, {"minLength": -1})
