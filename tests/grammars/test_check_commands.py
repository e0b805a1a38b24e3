import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from formwork.cli import app
from formwork.errors import GrammarFileError, UnknownGrammarError
from tests.grammars.diff.schemas import STRING, closed
from tests.grammars.files import write

WORD = STRING | {"maxLength": 20}
V1 = {
    "schema": closed(topic=WORD),
    "prompts": {"fallback": "Give the topic."},
    "examples": [{"input": "Charged twice", "output": {"topic": "billing"}}],
}
V2 = V1 | {
    "schema": closed(topic=WORD, urgent={"type": "boolean"}),
    "examples": [{"input": "Charged twice", "output": {"topic": "billing", "urgent": True}}],
}


@pytest.fixture
def grammar(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORMWORK_DATA_DIR", str(tmp_path / "data"))
    write(tmp_path / "grammars", "ticket@v1", V1)
    write(tmp_path / "grammars", "ticket@v2", V2)
    (tmp_path / "old.json").write_text(json.dumps(V1["schema"]))
    (tmp_path / "new.json").write_text(json.dumps(closed(topic=STRING)))
    return lambda *arguments: CliRunner().invoke(app, ["grammar", *arguments], catch_exceptions=False)


def test_diff_of_versions_prints_the_witness_the_changes_and_the_other_direction(grammar):
    result = grammar("diff", "ticket@v1", "ticket@v2", "--json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["breaking"], printed["witness"]) == (0, True, {"topic": "a", "urgent": False})
    assert printed["changes"][0] == {"pointer": "/urgent", "kind": "field_added", "message": "required field added"}
    assert printed["reverse"]["witness"] == {"topic": "a"}
    assert 'Witness: {"topic": "a", "urgent": false}' in grammar("diff", "ticket@v1", "ticket@v2").stdout


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("old.json", "new.json", 1),
        ("new.json", "old.json", 0),
        ("old.json", "ticket@v1", 0),
        ("grammars/ticket/v1.yaml", "ticket@v2", 1),
    ],
)
def test_diff_takes_files_and_gives_an_exit_code_on_request(grammar, old, new, code):
    assert grammar("diff", old, new, "--check").exit_code == code


def test_diff_names_what_it_cannot_read(grammar, tmp_path):
    with pytest.raises(UnknownGrammarError, match="ticket@v1, ticket@v2"):
        grammar("diff", "ticket@v1", "ticket@v9")
    with pytest.raises(GrammarFileError, match="no such file"):
        grammar("diff", "old.json", "absent.json")
    (tmp_path / "new.json").write_text('{\n"type": "object",\n"minLength": -1}')
    with pytest.raises(GrammarFileError, match=r"new\.json:3: Invalid schema at #/minLength"):
        grammar("diff", "old.json", "new.json")


def test_lint_fails_on_an_error_and_on_advice_only_when_strict(grammar):
    result = grammar("lint", "--json")
    printed = json.loads(result.stdout)
    errors = [(each["code"], each["pointer"]) for each in printed["findings"] if each["severity"] == "error"]
    assert (result.exit_code, printed["passed"], errors) == (1, False, [("prompt-lacks-field", "/urgent")])
    assert grammar("lint", "grammars/ticket/v2.yaml").exit_code == 1
    assert (grammar("lint", "ticket@v1").exit_code, grammar("lint", "ticket@v1", "--strict").exit_code) == (0, 1)


def test_lint_reports_broken_files_and_goes_on(grammar, tmp_path):
    write(tmp_path / "grammars", "ticket@v3", "schema: {}\ninstructoin: Triage it.\n")
    (tmp_path / "grammars/ticket/cases.jsonl").write_text('{"input": "Hello"}\n{')
    printed = grammar("lint", "ticket").stdout
    assert all(part in printed for part in ("v3.yaml:2: error", "cases.jsonl:2: error", "prompt-lacks-field"))
    assert "v3.yaml" not in grammar("lint", "ticket@v1").stdout
    assert grammar("lint", "ticket@v3").exit_code == 1


def test_lint_of_everything_reports_a_file_that_belongs_to_no_grammar(grammar, tmp_path):
    write(tmp_path / "grammars", "order@draft", V1)
    assert "order/draft.yaml:1: error [file]" in grammar("lint").stdout


def test_lint_gives_a_bare_schema_advice_alone(grammar):
    result = grammar("lint", "new.json")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "Errors: 0. Advice: 1.")


def test_neither_command_loads_a_model_library(grammar):
    script = (
        "import sys; from formwork.cli import app\n"
        "for line in ('lint', 'diff ticket@v1 ticket@v2'): app(['grammar', *line.split()], standalone_mode=False)\n"
        "sys.exit(bool({'torch', 'transformers'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
