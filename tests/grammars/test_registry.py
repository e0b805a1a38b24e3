import json

import pytest

from formwork.errors import GrammarFileError, StartupError, UnknownGrammarError
from formwork.grammars.lint import lint_version
from formwork.grammars.registry import Registry, bundled_folder
from tests.grammars.files import GUARDED, write

YES, NO = "choice: [yes]\n", "# changed\nchoice: [no]\n"


def test_versions_come_in_the_order_of_their_numbers(tmp_path):
    for label in ("v10", "v2", "v1", "v1.1", "3"):
        write(tmp_path, f"工单@{label}", YES)
    registry = Registry.open(tmp_path)
    assert registry.labels("工单") == ["v1", "v1.1", "v2", "3", "v10"]
    assert registry.get("工单").id == "工单@v1"


@pytest.mark.parametrize("reference", ["b", "a@v2", "a@", "@v1", "../grammars/a", "a/../a@v1", "a@../a/v1", "a\0"])
def test_an_unknown_name_or_version_lists_the_known_ones(tmp_path, reference):
    write(tmp_path / "grammars", "a@v1", YES)
    with pytest.raises(UnknownGrammarError, match=r"These are: a(@v1)?\.$"):
        Registry.open(tmp_path / "grammars").get(reference)


def test_a_link_is_followed_only_within_the_folder(tmp_path):
    root, outside = tmp_path / "grammars", write(tmp_path, "outside@v1", YES)
    inside = write(root, "a@v1", YES)
    (root / "a" / "v2.yaml").symlink_to(inside)
    (root / "a" / "v3.yaml").symlink_to(outside)
    (root / "a" / "v4.yaml").symlink_to("v4.yaml")
    write(root, "a@v5", "schema: s.json").with_name("s.json").symlink_to(outside)
    (root / "a" / "cases.jsonl").symlink_to(outside)
    (root / "b").symlink_to(outside.parent)
    (tmp_path / "link").symlink_to(root)
    registry = Registry.open(tmp_path / "link")
    assert [version.id for name in registry.names() for version in registry.versions(name)] == ["a@v1", "a@v2"]
    assert ["outside the grammars" in problem.reason for problem in registry.problems()] == [True, False, True, True]
    with pytest.raises(GrammarFileError, match="outside the grammars folder"):
        registry.cases("a")


def test_a_broken_file_leaves_its_last_good_version_and_all_others(tmp_path):
    write(tmp_path, "a@v1", YES)
    registry = Registry.open(tmp_path)
    write(tmp_path, "a@v1", "choice: [")
    write(tmp_path, "a@v2", "choice: 3")
    write(tmp_path, "a@v3", NO)
    assert registry.reload() and not registry.reload()
    assert [version.constraint.source for version in registry.versions("a")] == ['["yes"]', '["no"]']
    assert len(registry.problems()) == 2
    write(tmp_path, "a@v1", NO)
    (tmp_path / "a" / "v2.yaml").unlink()
    registry.reload()
    assert (registry.get("a@v1").constraint.source, registry.problems()) == ('["no"]', [])


def test_a_later_version_does_not_stand_in_for_a_broken_first_one(tmp_path):
    write(tmp_path, "a@v1", "choice: [")
    write(tmp_path, "a@v2", YES)
    with pytest.raises(GrammarFileError, match=r"v1\.yaml"):
        Registry.open(tmp_path).get("a")


def test_a_reload_reads_only_what_changed(tmp_path):
    write(tmp_path, "a@v1", YES)
    schema = write(tmp_path, "a@v2", "schema: s.json").with_name("s.json")
    schema.write_text("true")
    registry = Registry.open(tmp_path)
    first = registry.get("a@v1")
    schema.write_text('{"type": "string"}')
    registry.reload()
    assert registry.get("a@v1") is first and registry.get("a@v2").constraint.schema == {"type": "string"}


def test_an_edit_to_a_served_version_is_caught_until_it_is_undone(tmp_path):
    write(tmp_path, "a@v1", YES)
    registry = Registry.open(tmp_path)
    served = registry.get("a@v1")
    registry.hold(served)
    write(tmp_path, "a@v1", NO)
    registry.reload()
    [problem] = registry.problems()
    assert problem.place.endswith("v1.yaml:2") and served.hash in problem.reason
    assert registry.get("a@v1").hash == served.hash
    write(tmp_path, "a@v1", f"description: Only a description.\n{YES}")
    registry.reload()
    assert registry.problems() == []


def test_a_file_that_cannot_be_a_version_is_reported_and_an_editors_own_are_not(tmp_path):
    folder = write(tmp_path, "a@v1", YES).parent
    for name in ("draft.yaml", "v1 copy.yaml", "v2.json", "v1.yaml~", ".v1.yaml.swp", "._v1.yaml", "README.md"):
        (folder / name).write_text(YES)
    (tmp_path / "loose.yaml").write_text(YES)
    registry = Registry.open(tmp_path)
    assert registry.labels("a") == ["v1"]
    assert [problem.place.removeprefix(f"{tmp_path}/") for problem in registry.problems()] == [
        "a/draft.yaml:1",
        "a/v1 copy.yaml:1",
        "a/v2.json:1",
        "loose.yaml:1",
    ]


def test_the_folder_is_the_setting_or_the_working_directorys_or_the_bundled_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "support-ticket" in Registry.open().names()
    write(tmp_path / "grammars", "a@v1", YES)
    assert Registry.open().names() == ["a"]
    with pytest.raises(StartupError, match="not a folder"):
        Registry.open(tmp_path / "gramars")


def test_another_programs_folder_is_passed_over_and_a_first_version_needs_no_restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grammars" / "old stuff").mkdir(parents=True)
    (tmp_path / "grammars" / "old stuff" / "json.gbnf").write_text('root ::= "a"')
    registry = Registry.open()
    assert ("invoice" in registry.names(), registry.problems()) == (True, [])
    path = write(tmp_path / "grammars", "invoice@v1", YES)
    assert registry.reload() and [version.constraint.kind for version in registry.versions("invoice")] == ["choice"]
    path.unlink()
    assert registry.reload() and registry.names() == []


@pytest.mark.parametrize("file", ["ticket.yaml", "ticket/draft.yaml"])
def test_asking_for_a_grammar_whose_file_is_misnamed_says_how_to_name_it(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(YES)
    with pytest.raises(UnknownGrammarError, match=r"named like ticket/v1\.yaml"):
        Registry.open(tmp_path).get("ticket")


def test_a_version_is_not_blamed_for_one_whose_name_begins_alike(tmp_path):
    write(tmp_path, "a@v1", YES)
    write(tmp_path, "a@v1.1", "choice: [")
    registry = Registry.open(tmp_path)
    assert registry.problem_of(registry.get("a@v1")) is None


def test_golden_cases_expect_of_each_version_what_it_declares(tmp_path):
    path = write(tmp_path, "a@v1", GUARDED).with_name("cases.jsonl")
    case = {"input": "Hi\u2028there", "expected": {"topic": "a", "later": 1}, "versions": {"v1": {"refund": True}}}
    path.write_text(f"\ufeff{json.dumps(case, ensure_ascii=False)}\r\n\r\n", encoding="utf-8")
    registry = Registry.open(tmp_path)
    [golden] = registry.cases("a")
    assert (golden.id, golden.expected_of(registry.get("a"))) == ("a-1", {"topic": "a", "refund": True})


@pytest.mark.parametrize(
    "line",
    [
        "{",
        "[]",
        '{"expected": 1}',
        '{"id": "x", "input": "b"}',
        '{"input": "b", "a": 1}',
        '{"input": "a", "input": "b"}',
        r'{"input": "a", "expected": "\ud800"}',
    ],
)
def test_a_broken_case_is_reported_with_its_line(tmp_path, line):
    write(tmp_path, "a@v1", YES).with_name("cases.jsonl").write_text(f'{{"id": "x", "input": "a"}}\n\n{line}\n')
    with pytest.raises(GrammarFileError, match=r"cases\.jsonl:3: "):
        Registry.open(tmp_path).cases("a")


def test_the_bundled_grammars_are_sound():
    registry = Registry.open(bundled_folder())
    assert (registry.problems(), len(registry.names())) == ([], 5)
    for version in (version for name in registry.names() for version in registry.versions(name)):
        cases = registry.cases(version.name)
        assert [str(finding) for finding in lint_version(version, cases)] == [], version.id
        assert len(cases) >= 12
