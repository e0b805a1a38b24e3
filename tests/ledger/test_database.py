import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command, op
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import ValidationError
from sqlalchemy import inspect, text

from formwork.errors import StartupError
from formwork.ledger import store
from formwork.ledger.database import Database
from formwork.ledger.rows import entry_for
from formwork.ledger.selection import Selection
from formwork.ledger.settings import LedgerSettings
from formwork.ledger.summary import summarise
from formwork.ledger.tables import REVISION, VERSION_TABLE, attempts, metadata, releases, requests
from tests.ledger.events import a_day, attempt, outcome

SERVER = """
import sys, pathlib
import alembic.command
from formwork.ledger.writer import Ledger, LedgerSettings, Metrics
print(flush=True)
input()
ledger = Ledger(LedgerSettings(url=sys.argv[1] or None), pathlib.Path(sys.argv[2]), Metrics())
sys.exit(ledger.problem)
"""


def test_the_migrations_build_todays_tables(site):
    site.database.create()
    context = MigrationContext.configure(site.connect(), opts={"version_table": VERSION_TABLE})
    differences = [(kind, thing.name) for kind, thing in compare_metadata(context, metadata)]
    sqlite_only = [("add_index", "ix_ledger_attempts_summary"), ("add_index", "ix_ledger_requests_summary")]
    assert sorted(differences) == ([] if site.url is None else sqlite_only)
    assert context.get_current_revision() == REVISION


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("released").glob("*.sql")), ids=lambda path: path.stem)
def test_a_ledger_of_each_release_still_opens(on_sqlite, dump):
    on_sqlite.folder.mkdir()
    with closing(sqlite3.connect(on_sqlite.database.file)) as connection:
        connection.executescript(dump.read_text())
    on_sqlite.write(outcome(attempt()), retention_days="forever")
    summary = summarise(on_sqlite.connect(), Selection())
    assert (summary["requests"]["total"], summary["requests"]["results"]["degraded"]) == (2, 1)
    assert "Louvre" in on_sqlite.rows(requests)[0].prompt


def test_a_migration_keeps_every_row_of_the_first_release(site, monkeypatch):
    upgrade = command.upgrade
    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "0001"))
        site.database.create()
    store.append(site.database.engine, [entry_for(event, keep_prompts=True) for event in a_day()])
    before = site.rows(requests), site.rows(attempts)
    assert not inspect(site.database.engine).has_table(releases.name)
    site.database.create()
    assert (site.rows(requests), site.rows(attempts), site.rows(releases)) == (*before, [])


def test_servers_that_start_at_once_all_open(site):
    command = [sys.executable, "-c", SERVER, site.url or "", site.folder]
    servers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for server in servers:
        server.stdout.readline()
    for server in servers:
        server.stdin.write(b"\n")
        server.stdin.flush()
    for server in servers:
        server.communicate()
    assert [server.returncode for server in servers] == [0, 0, 0]
    assert site.rows(requests) == []


def test_an_interrupted_migration_leaves_nothing_half_done(site, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(op, "create_index", lambda *_: 1 / 0)
        site.database.create()
    assert inspect(site.database.engine).get_table_names() == []


def test_a_newer_releases_ledger_is_refused(site):
    site.write()
    with site.database.engine.begin() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(StartupError, match="newer Formwork"):
        site.open()


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:hunter2@h/db",
        "u:hunter2@h/db",
        "postgresql://u:a@hunter2@h/db",
        "postgresql://u:hunter2/db",
        "sqlite://",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url, tmp_path):
    with pytest.raises(StartupError, match=r"ledger\.url") as refusal:
        Database(LedgerSettings(url=url), tmp_path)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["postgres://u:hunter2@h/db", "postgresql://u@h/db?password=hunter2"])
def test_a_password_is_never_shown(url, tmp_path):
    settings = LedgerSettings(url=url)
    with pytest.raises(ValidationError) as typo:
        LedgerSettings(uri=url)
    assert (
        "hunter2" not in f"{settings!r} {settings.model_dump_json()} {Database(settings, tmp_path).name} {typo.value}"
    )


def test_a_missing_driver_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StartupError, match="`postgres` extra"):
        Database(LedgerSettings(url="postgresql://u@h/db"), tmp_path)


def test_a_retention_of_zero_is_refused_as_it_could_mean_none_or_forever():
    with pytest.raises(ValidationError, match="forever"):
        LedgerSettings(retention_days=0)
