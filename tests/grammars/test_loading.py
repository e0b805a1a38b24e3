import json

import pytest

from formwork.errors import GrammarFileError
from formwork.grammars.registry import Registry
from formwork.verdict.judge import Judge
from tests.grammars.files import GUARDED, TICKET, write

PLAIN = """\
instruction: Name the city.
schema:
  type: object
  properties:
    city: {type: string}
    urgent: {type: boolean}
"""


def load(root, content):
    write(root, "g@v1", content)
    return Registry.open(root).get("g@v1")


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", 1, "a table of keys"),
        ("- a\n- b\n", 1, "a table of keys"),
        ("instruction: x\n", 1, "exactly one of"),
        (PLAIN + "regex: a+\n", 7, "exactly one of"),
        (PLAIN + "instruction: again\n", 7, "`instruction` appears twice"),
        (PLAIN + "    city: {type: number}\n", 7, "`city` appears twice"),
        (PLAIN + "\tmodel: x\n", 7, "spaces, not tabs"),
        (PLAIN.replace(": ", ":\xa0", 1), 2, "no-break space"),
        (f"```yaml\n{PLAIN}```\n", 1, "code fence"),
        (PLAIN + "exmples: []\n", 7, "is `examples` meant?"),
        (PLAIN + "prompts:\n  primary: x\n  falback: y\n", 9, "no such key"),
        (PLAIN + "prompts:\n  primary: ' '\n", 8, "it is empty"),
        (PLAIN + "max_tokens: 0\n", 7, "greater than 0"),
        (PLAIN + "revision: abc\n", 7, "needs a `model`"),
        (PLAIN + "examples:\n  - {input: a, output: 1}\n  - {input: b}\n", 9, "examples.1.output"),
        (PLAIN + "rules:\n  - check: 'value.a >'\n", 8, "rules.0.check"),
        (PLAIN + "floor:\n  never_set:\n    - /urgent\n    - /urgnet\n", 10, "no field at /urgnet"),
        (PLAIN + "floor:\n  never_set: [urgent]\n", 8, "such as /total"),
        (PLAIN + "floor:\n  never_set: {/urgent: none}\n", 8, 'able to hold "none"'),
        (PLAIN + "floor:\n  must_keep: [/town]\n", 8, "no field at /town"),
        (PLAIN + "stamps:\n  level: /urgent\n", 8, 'able to hold "primary"'),
        (PLAIN + "stamps: {level: /city, schema_version: /city}\n", 7, "a field of its own"),
        (PLAIN + "    age: {type: whole}\n", 7, "whole"),
        (PLAIN + "    age: {$ref: '#/$defs/gone'}\n", 7, "nothing is fetched"),
        (PLAIN + "---\nchoice: [a]\n", 7, "a second begins"),
        (PLAIN + "default: *nowhere\n", 7, "no earlier anchor"),
        (PLAIN + "default: &a [*a]\n", 7, "no earlier anchor"),
        (PLAIN + "default: 1e999\n", 7, "too large"),
        (PLAIN + "default: " + "[" * 150 + "]" * 150, 7, "nested more than"),
        ("default:\n- &0 x\n" + "".join(f"- &{n + 1} {'[' * 90}*{n}{']' * 90}\n" for n in range(30)), 1, "too deeply"),
        (PLAIN + "default: a\0b\n", 7, "control characters"),
        (PLAIN.encode() + b"default: caf\xe9\n", 7, "not UTF-8"),
        (PLAIN.encode("utf-16"), 1, "not UTF-8"),
        ("#" * 2**21, 1, "larger than 1 MiB"),
        ("choice:\n  - a\n  - 1.10\n", 3, "put it in quotes"),
        ("instruction: x\nregex: '(a'\n", 2, "regex"),
        ("instruction: x\nschema: gone.json\n", 2, "no such file"),
        ("instruction: x\nschema: ../other/v1.yaml\n", 2, "beside this one"),
        ("regex: a\nstamps: {level: /a}\n", 2, "no field at /a"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_broken_file_is_reported_with_its_line(tmp_path, content, line, words):
    with pytest.raises(GrammarFileError) as error:
        load(tmp_path, content)
    assert error.value.place == f"{tmp_path / 'g' / 'v1.yaml'}:{line}"
    assert words in error.value.reason


def test_a_tag_runs_nothing(tmp_path):
    with pytest.raises(GrammarFileError, match=r"v1\.yaml:7: tags"):
        load(tmp_path, PLAIN + f"default: !!python/object/apply:os.mkdir ['{tmp_path}/made']\n")
    assert not (tmp_path / "made").exists()


def test_aliases_work_but_cannot_multiply_without_end(tmp_path):
    assert load(tmp_path, "schema:\n  properties: {a: &s {type: string}, b: *s}\n").constraint.schema == {
        "properties": {"a": {"type": "string"}, "b": {"type": "string"}}
    }
    levels = "".join(f"  k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    with pytest.raises(GrammarFileError, match="aliases make more"):
        load(tmp_path, f"{PLAIN}default:\n  k0: &a0 x\n{levels}")


def test_plain_words_mean_what_they_do_in_json(tmp_path):
    version = load(tmp_path, "schema:\n  enum: [NO, yes, off, 12:30, 2027-01-02, 007, 1_000, 1e3, -2, true, null, '1']")
    words = ["NO", "yes", "off", "12:30", "2027-01-02", "007", "1_000"]
    assert version.constraint.schema["enum"] == [*words, 1000.0, -2, True, None, "1"]


def test_a_bare_null_among_types_is_the_type(tmp_path):
    version = load(tmp_path, "schema:\n  properties:\n    a: {type: [string, null]}\n  const: {type: [null]}\n")
    assert version.constraint.schema == {"properties": {"a": {"type": ["string", "null"]}}, "const": {"type": [None]}}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: f"---\n# A comment\n{text}\n\nrules:\ndescription: Reworded.",
        lambda text: text.partition("schema:")[1] + text.partition("schema:")[2] + text.partition("schema:")[0],
    ],
)
def test_the_way_of_saving_a_file_leaves_its_hash(tmp_path, saved):
    text = "prompts:\n  primary: |\n    两行\n    of text\n" + PLAIN
    assert load(tmp_path, saved(text)).hash == load(tmp_path, text).hash


def test_the_order_of_properties_is_part_of_the_hash_as_a_mask_keeps_to_it(tmp_path):
    hashes = {load(tmp_path, {"schema": {"properties": dict.fromkeys(names, True)}}).hash for names in ("ab", "ba")}
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("table", "kind", "source"),
    [
        ({"regex": "[0-9]+\n"}, "regex", "[0-9]+"),
        ({"choice": ["是", "no", "3"]}, "choice", '["是", "no", "3"]'),
        ({"lark": 'start: "a"'}, "lark", 'start: "a"'),
        ({"gbnf": "g.gbnf"}, "gbnf", 'root ::= "a"\n'),
        ({"files": True}, "files", "[]"),
        ({"schema": "s.json"}, "json_schema", '{"const": "😀"}'),
        ({"schema": "s.schema.yaml"}, "json_schema", '{"type": "string"}'),
    ],
)
def test_every_kind_of_constraint_can_be_written_out_or_included(tmp_path, table, kind, source):
    folder = write(tmp_path, "g@v1", table).parent
    (folder / "g.gbnf").write_text('root ::= "a"\n')
    (folder / "s.json").write_text(json.dumps({"const": "😀"}, indent="\t"), encoding="utf-8-sig")
    (folder / "s.schema.yaml").write_text("type: string")
    registry = Registry.open(tmp_path)
    constraint = registry.get("g").constraint
    assert (constraint.kind, constraint.source, registry.problems()) == (kind, source, [])


@pytest.mark.parametrize("text", ['{\n"type": "object",\n}', '{\n"a": 1,\n"a": 2}', '{\n"title": "x",\n"type": "y"}'])
def test_a_fault_in_an_included_file_is_reported_there(tmp_path, text):
    (write(tmp_path, "g@v1", "schema: s.json").parent / "s.json").write_text(text)
    [problem] = Registry.open(tmp_path).problems()
    assert problem.place.endswith("s.json:3")


def test_prompts_are_derived_unless_written_out(tmp_path):
    version = load(tmp_path, GUARDED | {"prompts": {"stricter": "JSON now."}})
    assert version.prompt("primary").startswith("Triage it.\n\nAnswer in JSON.")
    assert "- refund (boolean)" in version.prompt("primary") and "- refund (false)" in version.prompt("fallback")
    assert version.prompt("stricter") == "JSON now."
    assert version.prompt("primary", show_schema=False) == "Triage it."


def test_fixing_a_field_leaves_the_others_that_share_its_definition(tmp_path):
    step = {"properties": {"run": {"type": "boolean"}}}
    reference = {"$ref": "#/$defs/step"}
    steps = {"anyOf": [{"type": "array", "items": reference}, {"type": "null"}]}
    schema = {"$defs": {"step": step}, "properties": {"steps": steps, "last": reference}}
    version = load(tmp_path, {"schema": schema, "floor": {"never_set": ["/steps/*/run"]}})
    judge = Judge(version.constraint_for("fallback"))
    assert judge.as_it_stands('{"steps": [{"run": false}, {}], "last": {"run": true}}').passed
    assert not judge.as_it_stands('{"steps": [{"run": false}, {"run": true}]}').passed
    assert version.constraint_for("primary").schema == schema


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"type": ["boolean", "null"]}, False),
        ({"anyOf": [{"type": "number"}, {"type": "null"}]}, None),
        ({"type": "array"}, []),
        ({"type": "integer"}, 0),
    ],
)
def test_a_field_that_is_never_set_is_held_to_the_empty_value_of_its_type(tmp_path, field, value):
    version = load(tmp_path, {"schema": {"properties": {"a/b c%": field}}, "floor": {"never_set": ["/a~1b c%"]}})
    assert repr(version.unset) == repr({"/a~1b c%": value})


def test_a_branch_that_needs_the_action_is_closed_to_the_fallback(tmp_path):
    branches = [{"properties": {"do": {"const": name}}, "required": ["do"]} for name in ("refund", "wait")]
    branches[0]["required"].append("amount")
    version = load(tmp_path, {"schema": {"anyOf": branches}, "floor": {"never_set": {"/do": "wait"}}})
    schema = version.constraint_for("fallback").schema
    assert [branch["properties"]["do"] for branch in schema["anyOf"]] == [False, {"type": "string", "enum": ["wait"]}]


def test_stamps_go_into_examples_where_the_schema_has_them(tmp_path):
    meta = {"properties": {"v": {"type": "integer"}}}
    table = {"schema": {"properties": {"meta": meta, **TICKET["properties"]}}, "stamps": {"schema_version": "/meta/v"}}
    version = load(tmp_path, table)
    assert version.text_of({"topic": "x"}) == '{"meta": {"v": 1}, "topic": "x"}'
    assert not Judge(version.constraint_for("primary")).as_it_stands('{"topic": "x"}').passed
