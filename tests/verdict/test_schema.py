import json
import re
import socket

import pytest

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.verdict import costs
from formwork.verdict.schema import validator_for

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def validator(schema):
    return validator_for(Constraint.from_schema(schema))


def test_a_violation_names_its_place_and_keyword():
    found = validator({"properties": {"a/b": {"items": {"format": "date"}}}}).violation({"a/b": ["2023-02-29"]})
    assert (found.pointer, found.keyword) == ("/a~1b/0", "format")


def test_grounding_is_checked_even_beside_a_draft_7_reference():
    name = {"$ref": "#/definitions/text", "x-formwork-grounded": True}
    grounded = validator({"$schema": DRAFT_7, "items": name, "definitions": {"text": {"type": "string"}}})
    assert grounded.violation(["Ada"], "ask Ada") is None
    assert grounded.violation(["Ada"], "ask Bob").keyword == "x-formwork-grounded"


def test_a_property_or_a_constant_named_like_a_keyword_is_left_alone():
    value = {"nullable": True, "type": "string", "pattern": "{"}
    assert validator({"properties": {"nullable": {"const": value}}}).violation({"nullable": value}) is None


@pytest.mark.parametrize(("pattern", "text"), [(r"^[\w-\.]+$", "a-b.c"), (r"^\${\w+}$", "${a}"), (r"^\p{L}{2}$", "éé")])
def test_patterns_read_as_in_javascript(pattern, text):
    assert validator({"pattern": pattern}).violation(text) is None
    assert validator({"pattern": pattern}).violation(text + " ")


def test_half_a_surrogate_pair_is_a_violation():
    assert validator({"minLength": 1}).violation("\ud800")


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"minLength": -1}}}, "#/properties/a/minLength"),
        ({"items": {"pattern": "("}}, "#/items/pattern"),
        ({"$ref": "#/components/a", "components": {"a": {"type": 5}}}, "#/components/a/type"),
        ({"items": {"$ref": "#/$defs/missing"}}, "#/items/$ref"),
        ({"$ref": "#"}, "#/$ref is part of a reference cycle"),
        ({"anyOf": [{"type": "null"}, {"$ref": "#"}]}, "#/anyOf/1/$ref is part of a reference cycle"),
        ({"type": "array", "x-formwork-grounded": True}, "#/x-formwork-grounded applies to strings only"),
        ({"x-formwork-grounded": "yes"}, "#/x-formwork-grounded must be true or false"),
        ({"const": float("nan")}, "NaN is not a finite number"),
        ([], "an object or a boolean"),
    ],
)
def test_an_invalid_schema_is_refused_with_its_pointer(schema, cause):
    with pytest.raises(ConstraintError, match=re.escape(cause)):
        validator(schema)


def test_nothing_is_fetched(tmp_path):
    (tmp_path / "a.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.json"
        for reference in (url, (tmp_path / "a.json").as_uri()):
            with pytest.raises(ConstraintError, match=re.escape("#/items/$ref")):
                validator({"items": {"$ref": reference}})
        assert validator({"$schema": url, "type": "null"}).violation(1)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_patterns_that_take_too_long_to_compile_are_refused(monkeypatch):
    monkeypatch.setattr(costs, "PATTERN_SECONDS", -1)
    with pytest.raises(ConstraintError, match="#/pattern is past the limit"):
        validator({"pattern": "not in the cache"})


def test_a_deep_fault_under_a_recursive_choice_is_found_without_trying_every_way():
    lists = [{"type": "array", "items": {"$ref": "#"}, "minItems": least} for least in (0, 1)]
    validator = validator_for(Constraint.from_schema({"anyOf": lists}))
    assert validator.violation([["a"]]).keyword == "anyOf"
    assert "too many readings" in validator.violation(json.loads("[" * 60 + '"a"' + "]" * 60)).message


def test_a_fault_in_a_large_recursive_document_keeps_its_place():
    validator = validator_for(Constraint.from_schema({"type": "array", "items": {"$ref": "#"}}))
    assert validator.violation([[[]]] * 5000 + [[1]]).pointer == "/5000/0"


def test_a_stray_dash_is_read_as_itself_in_the_pattern_of_a_key_and_under_any_name():
    members = {r"^[\w-.]+$": {"type": "string"}, r"^[\w\-.]+$": {"minLength": 1}}
    schema = {"patternProperties": members, "properties": {"default": {"pattern": r"^[\d-.]+$"}}}
    validator = validator_for(Constraint.from_schema(schema))
    values = [{"a-b.c": "x", "a b": 1, "default": "1-2"}, {"a-b": 1}, {"a-b": ""}, {"default": "x"}]
    assert [validator.accepts(value) for value in values] == [True, False, False, False]
