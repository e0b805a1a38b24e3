"""`formwork grammar list` and `export`."""

import json
import sys

import pytest
from typer.testing import CliRunner

from formwork.cli import app
from formwork.errors import FormworkError
from formwork.grammars.registry import Registry
from formwork.ladder.rollout.releases import Served, open_releases
from formwork.ledger.settings import LedgerSettings
from tests.grammars.files import write


def listing(folder, *arguments):
    places = ["--grammars", str(folder / "grammars"), "--data-dir", str(folder / "data")]
    return CliRunner().invoke(app, ["grammar", "list", *places, *arguments], catch_exceptions=False)


def test_versions_are_listed_with_their_descriptions_as_plain_text(tmp_path):
    write(tmp_path / "grammars", "a@v1", 'choice: [x]\ndescription: "[red]\\e[2J"')
    write(tmp_path / "grammars", "b@v1", "choice: [x]")
    result = listing(tmp_path, "a")
    assert result.exit_code == 0 and "a@v1" in result.stdout and "b@v1" not in result.stdout
    assert "[red]\\x1b[2J" in result.stdout
    assert not (tmp_path / "data").exists()


def test_a_version_that_was_edited_after_it_was_served_fails_the_listing(tmp_path):
    write(tmp_path / "grammars", "a@v1", "choice: [x]")
    served = Registry.open(tmp_path / "grammars").get("a")
    with open_releases(LedgerSettings(), tmp_path / "data") as releases:
        releases.hold(Served(served.id, served.hash, served.content))
    write(tmp_path / "grammars", "a@v1", "choice: [y]")
    result = listing(tmp_path, "--json")
    assert (json.loads(result.stdout)["hash"], json.loads(result.stdout)["served"]) == (served.hash, True)
    assert result.exit_code == 1 and "v1.yaml:1: a@v1 was edited" in result.stderr


def test_an_exported_model_is_a_versions_schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "own_models.py").write_text("import pydantic\nclass Order(pydantic.BaseModel):\n    paid: bool\n")
    result = CliRunner().invoke(app, ["grammar", "export", "own_models:Order"], catch_exceptions=False)
    write(tmp_path / "grammars", "a@v1", "schema: v1.schema.json").with_name("v1.schema.json").write_text(result.stdout)
    assert Registry.open().get("a").constraint.schema["required"] == ["paid"]


@pytest.mark.parametrize("model", ["json", "no_such_module:Order", "json:Order", "json:JSONDecoder"])
def test_what_is_no_model_is_refused(model, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    with pytest.raises(FormworkError, match="Cannot export"):
        CliRunner().invoke(app, ["grammar", "export", model], catch_exceptions=False)
