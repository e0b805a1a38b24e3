"""The server under test, with its models, grammar files and database."""

import asyncio
import json
import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

import psutil

from benchmarks import servers
from benchmarks.soak.checks import Row
from benchmarks.soak.shelf import Shelf
from benchmarks.soak.tiny_model import TinyModel
from formwork.ledger import tables
from formwork.ledger.database import Database
from formwork.ledger.settings import LedgerSettings
from tests.ledger.programs import Postgres

_MODEL = 'engine = "embedded"\ndevice = "cpu"\ndtype = "float32"\nkv_cache_gb = 0.02\nstall_seconds = 15\n'
_FULL_AT = 4096  # bytes


@dataclass(frozen=True)
class Site:
    server: servers.Server
    process: psutil.Process
    models: list[TinyModel]
    shelf: Shelf
    config: Path
    database: Database
    postgres: Postgres | None

    def set_database(self, working: bool) -> None:
        """PostgreSQL is stopped. For SQLite, a limit on the size of the server's files stands for a full disk."""
        if self.postgres:
            (self.postgres.start if working else self.postgres.stop)()
        elif not working:
            self.process.rlimit(resource.RLIMIT_FSIZE, (_FULL_AT, resource.RLIM_INFINITY))
        else:
            for process in (self.process, *self.process.children()):  # an engine started meanwhile has the limit too
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def ledger(self) -> tuple[list[Row], list[Row]]:
        """The requests and the attempts."""
        with self.database.open() as connection:
            rows = [connection.execute(table.select()).mappings().all() for table in (tables.requests, tables.attempts)]
        return rows[0], rows[1]

    def damage(self) -> list[str]:
        """What SQLite finds wrong with its file."""
        if self.postgres:
            return []
        with self.database.open() as connection:
            return [line for line in connection.exec_driver_sql("PRAGMA integrity_check").scalars() if line != "ok"]

    async def command(self, *arguments: str) -> str:
        """What a `formwork` command prints."""
        line = [sys.executable, "-m", "formwork", *arguments, "--config", str(self.config)]
        process = await asyncio.create_subprocess_exec(*line, stdout=PIPE, stderr=PIPE)
        output, complaints = await process.communicate()
        if process.returncode:
            raise RuntimeError(f"formwork {' '.join(arguments)} ended with {process.returncode}: {complaints.decode()}")
        return output.decode()


@contextmanager
def built(on_postgres: bool) -> Iterator[Site]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        models = [TinyModel(folder / name, seed) for seed, name in enumerate(("primary", "fallback"))]
        shelf, postgres = Shelf(folder / "grammars"), None
        if on_postgres:
            postgres = Postgres(Path(stack.enter_context(TemporaryDirectory())))
            postgres.start()
            stack.callback(postgres.stop)
        url = postgres.url("postgres") if postgres else f"sqlite:///{folder}/ledger.db"
        config = folder / "formwork.toml"
        config.write_text(_settings(folder, models, url))
        database = Database(LedgerSettings(url=url), folder)
        stack.callback(database.engine.dispose)
        serve = (sys.executable, "-m", "formwork", "serve", "--config", str(config))
        server = stack.enter_context(servers.running(*serve, environment={"OMP_NUM_THREADS": "1"}))
        yield Site(server, psutil.Process(server.process.pid), models, shelf, config, database, postgres)


def _settings(folder: Path, models: list[TinyModel], url: str) -> str:
    """The caches of answers are on, and small, as a wrong key there would give one caller another's answer."""
    return f"""
data_dir = {json.dumps(str(folder))}
grammars = {json.dumps(str(folder / "grammars"))}
ledger.url = {json.dumps(url)}

[ladder]
stall_seconds = 10
drills.share = 0.02
cache = {{outage_seconds = 600, result_seconds = 600, max_characters = 20000}}

[primary]
model = {json.dumps(models[0].name)}
{_MODEL}
[fallback]
model = {json.dumps(models[1].name)}
{_MODEL}"""
