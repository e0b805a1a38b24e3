import pytest

from formwork.constraint import Constraint
from formwork.grammars.diff import diff_constraints, diff_versions
from formwork.grammars.registry import Registry
from tests.grammars.diff.schemas import INTEGER, NULL, NUMBER, STRING, array, closed, diff, opened, shapes, tree
from tests.grammars.files import GUARDED, TICKET, write

WORDING = [
    (closed(a=STRING), closed(a=STRING, b=NULL, optional=["b"]), ["/b: optional field added"]),
    (closed(a=STRING, b=NULL), closed(a=STRING), ["/b: required field removed"]),
    (closed(a=STRING, b=NULL), closed(c=STRING, b=NULL), ['/c: field renamed from "a"']),
    (closed(a=STRING), closed(a=STRING, optional=["a"]), ["/a: no longer required"]),
    (closed(**{"a/b": STRING}), closed(**{"a/b": {"anyOf": [STRING, NULL]}}), ["/a~1b: may now be null"]),
    (array(INTEGER), array({"type": ["number", "string"]}), ["/*: type changed from integer to number or string"]),
    ({"enum": ["低", "高"]}, {"enum": ["高", "中"]}, ['values added: "中"', 'values removed: "低"']),
    (STRING, {"enum": ["a", "b"]}, ['now limited to "a", "b"']),
    ({"enum": ["a", "b"]}, STRING, ['no longer limited to "a", "b"']),
    (INTEGER | {"exclusiveMinimum": 0}, INTEGER | {"minimum": 1, "maximum": 9}, ["maximum 9 added"]),
    (STRING | {"format": "date"}, STRING | {"format": "time"}, ['format changed from "date" to "time"']),
    (array(NULL, uniqueItems=True), array(NULL), ["uniqueItems removed"]),
    (array(False, prefixItems=[NULL]), array(False, prefixItems=[NULL, NULL]), ["/1: this item is now allowed"]),
    (opened(a=NULL), closed(a=NULL, optional=["a"]), ["/*: other properties are no longer allowed"]),
    (shapes(dot=NULL), shapes(box=NULL, dot=NULL), ['variant added: kind = "box"']),
    (
        shapes(dot=NULL, box=INTEGER),
        shapes(box=NUMBER, dot=NULL),
        ['/size: type changed from integer to number (where kind = "box")'],
    ),
    (
        tree(INTEGER),
        tree(NUMBER),
        ["/label: type changed from integer to number", "/children/*: changed like the whole answer"],
    ),
    (opened(a=NULL), opened(a=NULL) | {"if": {"required": ["a"]}, "then": False}, ["if/then/else added"]),
]


@pytest.mark.parametrize(("old", "new", "lines"), WORDING)
def test_each_change_is_told_once_at_its_place_in_the_answer(old, new, lines):
    assert list(map(str, diff(old, new).changes)) == lines


def regex(source):
    return Constraint("regex", source)


def choice(source):
    return Constraint("choice", source)


@pytest.mark.parametrize(
    ("narrow", "wide", "witness"),
    [
        (choice('["yes"]'), choice('["yes", "不"]'), "不"),
        (regex(r"\d{2}"), regex(r"\d{2}|x/y"), "x/y"),
        (regex("a+"), regex("a*"), ""),
        (choice('["a", "b"]'), regex("[abc]"), "c"),
        (choice('["()"]'), Constraint("lark", 'start: "(" start? ")"'), "(())"),
    ],
)
def test_constraints_that_are_not_json_get_a_text_as_witness(narrow, wide, witness):
    result = diff_constraints(narrow, wide)
    assert (result.breaking, result.witness, result.reverse.breaking) == (True, witness, False)
    assert result.changes


def test_two_spellings_of_a_regular_language_are_no_change():
    result = diff_constraints(regex("(yes|no)"), choice('["no", "yes"]'))
    assert (result.breaking, result.reverse.breaking, result.changes) == (False, False, ())


def test_text_against_json_breaks_both_ways():
    result = diff_constraints(choice('["low"]'), Constraint.from_schema({"const": "low"}))
    assert (result.witness, result.reverse.witness) == ("low", "low")
    assert "not valid JSON" in result.reverse.reason


def test_a_grammar_that_only_narrows_is_undecided():
    nested = Constraint("lark", 'start: "(" start? ")"')
    assert diff_constraints(nested, Constraint("lark", 'start: "()"')).breaking is None


def test_other_files_break_a_reader():
    result = diff_constraints(Constraint("files", '["a.py"]'), Constraint("files", "[]"))
    assert (result.breaking, result.reverse.breaking) == (True, False)


def versions(folder, old, new):
    write(folder, "ticket@v1", old)
    write(folder, "ticket@v2", new)
    return diff_versions(*Registry.open(folder).versions("ticket"))


def test_a_copy_of_a_stamped_version_is_no_change(tmp_path):
    result = versions(tmp_path, GUARDED, GUARDED | {"description": "The same."})
    assert (result.breaking, result.changes) == (False, ())


def test_everything_else_in_a_version_is_listed(tmp_path):
    edits = {
        "prompts": {"fallback": "Say the topic."},
        "examples": [{"input": "Charged twice", "output": {"topic": "money", "refund": True}}],
        "rules": [{"check": "value.topic != ''"}],
        "default": {"topic": "other", "refund": False},
        "floor": {"never_set": ["/refund"], "keep_share": 0.5},
        "model": "org/larger",
        "max_tokens": 64,
    }
    result = versions(tmp_path, GUARDED, GUARDED | edits)
    assert result.breaking is False
    kinds = [change.kind for change in result.changes]
    assert kinds == ["prompt", "example", "rule", "default", "model", "max_tokens", "floor"]
    assert result.changes[0].message.startswith("The fallback prompt changed")
    assert result.changes[1].message == 'The answer to the example "Charged twice" changed in "topic"'


def test_a_stamp_is_all_that_its_field_can_produce(tmp_path):
    def reading(*labels):
        return GUARDED | {"schema": TICKET | {"properties": TICKET["properties"] | {"version": {"enum": labels}}}}

    assert versions(tmp_path, reading("v1", "v2"), GUARDED).breaking is False
    assert versions(tmp_path, reading("v1"), GUARDED).witness["version"] == "v2"
