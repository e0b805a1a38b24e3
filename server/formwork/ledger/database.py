"""Opening the ledger's database and bringing it up to date."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from formwork.errors import FormworkError, LedgerUnavailableError, StartupError
from formwork.ledger.settings import LedgerSettings
from formwork.ledger.tables import REVISION, VERSION_TABLE

_URL_FORMS = "ledger.url must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME"
_MIGRATION_LOCK = zlib.crc32(VERSION_TABLE.encode())
# Without these, a write to a host that has vanished waits for a quarter of an hour.
_POSTGRES_OPTIONS = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}


class Database:
    def __init__(self, settings: LedgerSettings, data_dir: Path) -> None:
        url = _url(settings, data_dir)
        self.file = Path(url.database or "") if url.drivername == "sqlite" else None
        self.name = str(self.file or url.set(drivername="postgresql", query={}))  # a query can hold a password too
        self._opened: os.stat_result | None = None
        try:
            self.engine = create_engine(url, hide_parameters=True, pool_pre_ping=not self.file)
        except ImportError:
            raise StartupError("A PostgreSQL ledger needs the `postgres` extra: pip install '.[postgres]'") from None
        if self.file:
            event.listen(self.engine, "connect", _tune_sqlite)

    def create(self) -> None:
        """Make the file if there is none, and migrate."""
        if self.file:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file.touch(mode=0o600)  # SQLite gives its -wal and -shm files the same mode
            self.file.chmod(0o600)
            self._opened = self.file.stat()
        self._migrate()

    def require_same_file(self) -> None:
        """SQLite would go on writing to a file that has been deleted or replaced."""
        if self.file and self._opened and not os.path.samestat(self._opened, self.file.stat()):
            raise OSError("The file has been replaced")

    def open(self) -> Connection:
        """For a reader, which must not take a mistyped path for an empty ledger."""
        if self.file and not self.file.exists():
            raise StartupError(f"There is no ledger at {self.file}. Give the server's --config or --data-dir.")
        with self.engine.connect() as connection:
            current = _revision(connection) == REVISION
        if not current:
            self._migrate()
        return self.engine.connect()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, PermissionError) as error:
            raise LedgerUnavailableError(f"The ledger cannot be used. {self.explain(error)}") from None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.explained(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def only_one(self, command: str) -> Iterator[None]:
        """Refuse to run beside another such command, on any host. The lock goes with the process that holds it."""
        busy = FormworkError(f"Another `{command}` is at work on this ledger. Let it finish first.")
        if self.file:
            try:
                lock = FileLock(f"{self.file}.{zlib.crc32(command.encode()):x}.lock", mode=0o600).acquire(timeout=0)
            except Timeout:
                raise busy from None
            with lock:
                yield
        else:
            with self.engine.connect() as connection:
                connection.detach()  # so that it really closes, and frees the lock
                if not connection.scalar(select(func.pg_try_advisory_lock(zlib.crc32(command.encode())))):
                    raise busy
                connection.commit()
                yield

    def explain(self, error: Exception) -> str:
        """One line, without the statement or the row, which can hold users' text."""
        cause = error.orig if isinstance(error, DBAPIError) else error
        return f"{self.name}: " + str(cause).partition("\n")[0]

    def _migrate(self) -> None:
        with self._alone() as connection:
            if _revision(connection) != REVISION:
                self._upgrade(connection)

    @contextmanager
    def _alone(self) -> Iterator[Connection]:
        """One transaction, while no other server is in it."""
        if self.file:
            # SQLite's own lock will not do: a change to WAL mode fails at once where another is under way.
            with FileLock(f"{self.file}.lock", mode=0o600), self.engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN")  # the driver would leave DDL outside a transaction
                yield connection
        else:
            with self.engine.begin() as connection:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                yield connection

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", "formwork.ledger:migrations")
        try:
            command.upgrade(alembic, "head")
        except util.CommandError as error:
            raise StartupError(f"The ledger {self.name} is from a newer Formwork; upgrade this one ({error})") from None


def _url(settings: LedgerSettings, data_dir: Path) -> URL:
    if settings.url is None:
        return URL.create("sqlite", database=str(data_dir / "ledger.db"))
    written = settings.url.get_secret_value()
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        raise StartupError(_URL_FORMS) from None
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    if url.drivername not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise StartupError(_URL_FORMS)
    if written.count("@") > 1:  # the rest of the password would be taken for the host, and printed as such
        raise StartupError("ledger.url has more than one @; write %40 for one in a user name or password")
    return url.set(drivername="postgresql+psycopg", query=_POSTGRES_OPTIONS | dict(url.query))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def _tune_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA secure_delete = ON")  # expired text is overwritten, not just unlinked
    connection.execute("PRAGMA journal_size_limit = 16777216")
