import json
from pathlib import Path

import pytest

from formwork.grammars.lint import lint_version
from formwork.grammars.lint.names import is_cryptic
from formwork.grammars.lint.prompts import mentioned
from formwork.grammars.registry import Registry, bundled_folder
from tests.grammars.diff.schemas import array, closed
from tests.grammars.files import GUARDED, write

WORD, FLAG = {"type": "string", "maxLength": 20}, {"type": "boolean"}
GROUNDED = WORD | {"x-formwork-grounded": True, "minLength": 1}
ORDER = closed(order_id=WORD, lines=array(closed(item=WORD, gift=FLAG, optional=["gift"]), maxItems=3))
ANSWER = {"order_id": "A-1", "lines": [{"item": "tea"}, {"item": "cup", "gift": True}]}


def example(output, text="Tea and a cup."):
    return [{"input": text, "output": output}]


@pytest.fixture
def lint(tmp_path):
    def run(cases=({"input": "Hello"},), **definition):
        base = {} if {"choice", "lark"} & definition.keys() else {"schema": ORDER, "examples": example(ANSWER)}
        write(tmp_path, "order@v1", base | definition)
        (tmp_path / "order/cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        registry = Registry.open(tmp_path)
        return lint_version(registry.get("order@v1"), registry.cases("order"))

    return run


def summary(findings, severity="error"):
    return [(finding.code, finding.pointer) for finding in findings if finding.severity == severity]


def line_of(finding):
    path, _, number = finding.file.rpartition(":")
    return Path(path).read_text().splitlines()[int(number) - 1]


def test_a_sound_version_has_no_findings(lint):
    assert (
        lint(prompts={"fallback": "Give order_id, and lines of item and gift."}, default=ANSWER, max_tokens=200) == []
    )


def test_the_bundled_grammars_have_no_errors():
    registry = Registry.open(bundled_folder())
    versions = [version for name in registry.names() for version in registry.versions(name)]
    assert len(versions) > 5
    assert [str(f) for each in versions for f in lint_version(each, registry.cases(each.name)) if f.is_error] == []


@pytest.mark.parametrize("role", ["primary", "stricter", "fallback"])
def test_a_prompt_that_lacks_a_nested_field_is_an_error_at_its_line(lint, role):
    [finding] = lint(prompts={role: "Give order_id and lines, each with item. No gifts."})
    assert (finding.severity, finding.code, finding.pointer) == ("error", "prompt-lacks-field", "/lines/*/gift")
    assert f'"{role}"' in line_of(finding)


@pytest.mark.parametrize(
    ("prompt", "named"),
    [
        ("Give `id`, then order.total.", {"id", "total"}),
        ("A valid order_id, the totals, idée", set()),
        ("请填写id和total字段", {"id", "total"}),
        ("id를 쓰세요", {"id"}),
        ("请写出总金额", {"总金额"}),
        ("请写出金额和总金额。", {"金额", "总金额"}),
        ("the order-id and $ref", {"order-id", "$ref"}),
    ],
)
def test_names_count_as_whole_words_in_any_script(prompt, named):
    assert mentioned(prompt, ["id", "total", "金额", "总金额", "order-id", "$ref"]) == named


def test_a_prompt_need_not_name_what_is_not_the_models_to_choose(lint):
    findings = lint(**GUARDED, prompts={"primary": "Give the topic.", "fallback": "Give the topic."})
    assert summary(findings) == [("prompt-lacks-field", "/refund")]
    assert "primary" in findings[0].message


def test_a_prompt_need_not_name_an_object_of_stamps(lint):
    schema = closed(topic=WORD, meta=closed(version=WORD))
    stamps, prompts = {"schema_version": "/meta/version"}, {"primary": "Give the topic."}
    assert lint(schema=schema, examples=example({"topic": "tea"}), stamps=stamps, prompts=prompts) == []


def test_a_prompt_that_names_a_removed_field_gets_advice(lint):
    [finding] = lint(prompts={"primary": "Give order_id, due_date, lines, item, gift."})
    assert (finding.code, "`due_date`" in finding.message) == ("prompt-names-other-field", True)


def test_every_invalid_example_is_reported(lint):
    findings = lint(examples=[*example(ANSWER | {"order_id": 7}), *example(ANSWER), *example("no object")])
    assert summary(findings) == [("invalid-example", "")] * 2
    assert "At /order_id" in findings[0].message


def test_an_example_must_keep_the_rules_and_quote_its_own_input(lint):
    rules = [{"check": "value.city != 'Oslo'", "message": "Not Oslo"}]
    examples = [*example({"city": "Rome"}, "To Rome"), *example({"city": "Rome"}, "Home")]
    findings = lint(schema=closed(city=GROUNDED), rules=rules, examples=examples + example({"city": "Oslo"}, "Oslo"))
    assert ["verbatim" in findings[0].message, "Not Oslo" in findings[1].message, len(findings)] == [True, True, 2]


@pytest.mark.parametrize(
    ("examples", "pointer"), [([], ""), (example(ANSWER | {"lines": [{"item": "tea"}]}), "/lines/0/gift")]
)
def test_one_example_must_have_every_field(lint, examples, pointer):
    assert summary(lint(examples=examples)) == [("no-complete-example", pointer)]


def test_an_example_of_one_variant_or_of_a_finite_chain_is_complete(lint):
    assert lint(schema={"oneOf": [closed(cash=FLAG), closed(card=WORD)]}, examples=example({"cash": True})) == []
    chain = closed(name=WORD, next={"$ref": "#"}, optional=["next"])
    assert summary(lint(schema=chain, examples=example({"name": "a", "next": {"name": "b"}}))) == []


def test_the_default_must_fit_any_input_but_needs_no_stamps(lint):
    assert summary(lint(default={"order_id": "A-1"})) == [("invalid-default", "")]
    assert summary(lint(**GUARDED, default={"topic": "other", "refund": False})) == []
    grounded = {"schema": closed(city=GROUNDED), "examples": example({"city": "cup"})}
    assert summary(lint(**grounded, default={"city": "cup"})) == [("invalid-default", "")]
    assert lint(default=ANSWER, rules=[{"check": "input.contains('Tea')"}]) == []


def test_a_golden_case_may_leave_fields_out_but_not_get_them_wrong(lint):
    expected = [{"lines": [{"gift": False}]}, {"lines": [{"gift": "yes"}]}, {"lines": [{"item": "tea"}] * 4}]
    findings = lint(cases=[{"input": "Hello", "expected": each} for each in expected])
    assert summary(findings) == [("invalid-case", "/lines/0/gift"), ("invalid-case", "/lines")]
    assert '"yes"' in line_of(findings[0])


def test_cases_that_are_missing_or_given_away_get_advice(lint):
    assert summary(lint(cases=[]), "advice") == [("no-cases", "")]
    assert summary(lint(cases=[{"input": "Tea and a cup."}]), "advice") == [("case-is-example", "")]


def test_constraints_that_are_not_json_are_checked_too(lint):
    cases = [{"input": "Hello", "expected": "maybe"}]
    findings = lint(cases, choice=["yes", "no"], examples=example("yes") + example("Yes."), default="perhaps")
    assert [finding.code for finding in findings] == ["invalid-example", "invalid-default", "invalid-case"]


def test_what_cannot_be_enforced_is_an_error_at_its_line(lint):
    [finding] = lint(schema=closed(size={"type": "integer", "minimum": 2, "maximum": 1}))
    assert (finding.code, '"size"' in line_of(finding)) == ("unenforceable", True)
    for definition in ({"schema": array(WORD, uniqueItems=True)}, {"lark": 'start: "a"'}):
        assert summary(lint(**definition, mask_backend="outlines")) == [("unenforceable", "")]


@pytest.mark.parametrize(
    ("field", "advice"),
    [
        (closed(inner=closed(flag=FLAG)), [("deep-nesting", "/thing/inner")]),
        (array(closed(tags=array(WORD, maxItems=2)), maxItems=2), []),
        ({"enum": [*"abcdef"]}, [("large-enum", "/thing")]),
        ({"enum": [*"abcde", None]}, []),
        (closed(qty=FLAG), [("cryptic-name", "/thing/qty")]),
        (WORD | {"default": "x"}, [("needless-required", "/thing")]),
        (WORD | {"description": "The fax number, if any."}, [("needless-required", "/thing")]),
        ({"type": ["boolean", "null"], "default": None}, []),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, [("unbounded-string", "/thing")]),
        ({"type": "string", "pattern": r"^\d+$"}, [("unbounded-string", "/thing")]),
        ({"type": "string", "pattern": r"^\d{5}$"}, []),
        ({"type": "string", "format": "date-time"}, []),
        (array({"type": "string"}), [("unbounded-array", "/thing"), ("unbounded-string", "/thing/*")]),
        (array({"enum": ["a", "b"]}, uniqueItems=True), []),
        ({"type": "object", "properties": {"flag": FLAG}}, [("open-object", "/thing")]),
        (array(WORD, uniqueItems=True, maxItems=3), [("going-back", "/thing")]),
        (WORD | {"pattern": r"(a)\1"}, [("going-back", "/thing")]),
    ],
)
def test_advice_on_a_field_points_to_its_line(lint, field, advice):
    findings = lint(schema=closed(first=WORD, thing=field))
    assert summary(findings, "advice") == advice
    for finding in findings[-len(advice) :] if advice else ():
        assert f'"{finding.pointer.split("/")[-1].replace("*", "items")}": {{' in line_of(finding)


def test_a_required_field_that_examples_fill_with_a_placeholder_is_needless(lint):
    assert summary(lint(examples=example(ANSWER | {"order_id": "N/A"})), "advice") == [
        ("needless-required", "/order_id")
    ]


def test_cryptic_names_are_told_from_short_ones():
    assert all(map(is_cryptic, ["a", "f1", "dt", "field_2", "txn_cd", "custName", "val"]))
    assert not any(map(is_cryptic, ["id", "order_id", "url", "x", "is_vip", "HTMLBody", "line1", "金额", "to"]))


def test_a_budget_needs_room_for_the_examples_and_for_the_schemas_limits(lint):
    assert "longest example" in lint(max_tokens=35)[0].message
    [finding] = lint(schema=closed(story=WORD | {"maxLength": 2000}), examples=example({"story": "a"}), max_tokens=99)
    assert (finding.code, "limits allow" in finding.message) == ("tight-budget", True)
