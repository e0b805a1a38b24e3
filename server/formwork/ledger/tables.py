"""The tables as they stand today. A change here needs a migration, and a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

REVISION = "0002"
VERSION_TABLE = "ledger_version"


class UtcTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so times go in as UTC and come out marked as such."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _tags() -> list[Column[Any]]:
    """Both tables carry these, so that neither a filter nor a summary needs a join."""
    return [
        Column("time", UtcTime, nullable=False),
        Column("request_id", Text, nullable=False, index=True),
        Column("task", Text),
        Column("schema_version", Text),
        Column("prompt_version", Text),
        Column("mode", Text, nullable=False),
    ]


# On SQLite a summary reads only these two indexes, in their order, and never the wide rows with their text.
KINDS = ("drill", "label", "repaired", "delivered", "retry", "first_answer", "last_answer")
GROUPS = ("model", "level", "mode", "task", "prompt_version", "schema_version")
AMOUNTS = ("prompt_tokens", "completion_tokens", "discarded_tokens", "drafted_tokens", "accepted_tokens", "latency_ms")
_ATTEMPT_SUMMARY = (*KINDS, *GROUPS, "time", "shape", "finish_reason", "result", *AMOUNTS)
_REQUEST_SUMMARY = ("latency_ms", "result", "time", "finish_reason", *GROUPS)

metadata = MetaData()

requests = Table(
    "ledger_requests",
    metadata,
    Column("request_key", Text, primary_key=True),  # request ids can repeat
    *_tags(),
    Column("result", Text, nullable=False),
    Column("level", Text),
    Column("model", Text),
    Column("finish_reason", Text),
    Column("error", Text),
    Column("tenant", Text),
    Column("attempts", Integer, nullable=False),
    Column("latency_ms", Double, nullable=False),
    Column("prompt", Text),
    Index("ix_ledger_requests_time", "time"),
    Index("ix_ledger_requests_summary", *_REQUEST_SUMMARY).ddl_if(dialect="sqlite"),
)

attempts = Table(
    "ledger_attempts",
    metadata,
    Column("request_key", Text, primary_key=True),  # a drill has one of its own, and no row in `requests`
    Column("number", Integer, primary_key=True, autoincrement=False),
    *_tags(),
    Column("result", Text),  # the request's
    Column("model", Text, nullable=False),
    Column("revision", Text),
    Column("level", Text, nullable=False),
    Column("finish_reason", Text),
    Column("label", Text, nullable=False),
    Column("shape", Text),
    Column("repaired", Boolean, nullable=False),
    Column("delivered", Boolean, nullable=False),
    Column("retry", Boolean, nullable=False),
    Column("first_answer", Boolean, nullable=False),
    Column("last_answer", Boolean, nullable=False),
    Column("latency_ms", Double, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("discarded_tokens", BigInteger, nullable=False),
    Column("drafted_tokens", BigInteger, nullable=False),
    Column("accepted_tokens", BigInteger, nullable=False),
    Column("forward_passes", BigInteger, nullable=False),
    Column("drill", Boolean, nullable=False),
    Column("agreement", Double),
    Column("missed_escalation", Boolean),
    Column("detail", Text),
    Column("output", Text),
    Index("ix_ledger_attempts_time", "time"),
    Index("ix_ledger_attempts_summary", *_ATTEMPT_SUMMARY).ddl_if(dialect="sqlite"),
)

reruns = Table(
    "ledger_reruns",
    metadata,
    Column("request_key", Text, primary_key=True),
    Column("time", UtcTime, primary_key=True),
    Column("rerun_id", Text, index=True),  # the id of the new request
    Column("made_good", Boolean, nullable=False),
)

feedback = Table(
    "ledger_feedback",
    metadata,
    Column("request_key", Text, primary_key=True),
    Column("request_id", Text, nullable=False),
    Column("time", UtcTime, nullable=False, index=True),
    Column("rating", Text, nullable=False),
)

served = Table(
    "served_versions",
    metadata,
    Column("version", Text, primary_key=True),  # name@version
    Column("time", UtcTime, nullable=False),
    Column("hash", Text, nullable=False),
    Column("content", Text, nullable=False),
)

# Rows are only added, and a grammar's last one is its state. Of two changes to one state, the key admits one.
releases = Table(
    "rollout_releases",
    metadata,
    Column("grammar", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("time", UtcTime, nullable=False),
    Column("action", Text, nullable=False),
    Column("stable", Text, nullable=False),
    Column("candidate", Text),
    Column("share", Double, nullable=False),
    Column("forced", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("plan", JSON, nullable=False),
)

tallies = Table(
    "rollout_tallies",
    metadata,
    Column("grammar", Text, primary_key=True),
    Column("release", Integer, primary_key=True, autoincrement=False),
    Column("counts", JSON, nullable=False),
)

# These two are emptied of a release when the next one comes.
units = Table(
    "rollout_units",
    metadata,
    Column("grammar", Text, primary_key=True),
    Column("release", Integer, primary_key=True, autoincrement=False),
    Column("unit", BigInteger, primary_key=True, autoincrement=False),
    Column("seen", LargeBinary, nullable=False),  # a bit for each signal that this user or input has shown
)

assignments = Table(
    "rollout_assignments",
    metadata,
    Column("request_key", Text, primary_key=True),
    Column("time", UtcTime, nullable=False, index=True),
    Column("grammar", Text, nullable=False),
    Column("release", Integer, nullable=False),
    Column("on_candidate", Boolean, nullable=False),
    Column("unit", BigInteger, nullable=False),
    Index("ix_rollout_assignments_release", "grammar", "release"),
)
