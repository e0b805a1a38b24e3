"""Rollouts, served versions and feedback. The earlier tables stay as they are."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, Integer, LargeBinary, Text

revision = "0002"
down_revision = "0001"

_TIME = DateTime(timezone=True)


def upgrade() -> None:
    op.create_table("ledger_feedback", *_key(request_key=Text), *_required(request_id=Text, time=_TIME, rating=Text))
    op.create_table("served_versions", *_key(version=Text), *_required(time=_TIME, hash=Text, content=Text))
    op.create_table(
        "rollout_releases",
        *_key(grammar=Text, number=Integer),
        *_required(time=_TIME, action=Text, stable=Text),
        Column("candidate", Text),
        *_required(share=Double, forced=Boolean, reason=Text, plan=JSON),
    )
    op.create_table("rollout_tallies", *_key(grammar=Text, release=Integer), *_required(counts=JSON))
    op.create_table(
        "rollout_units", *_key(grammar=Text, release=Integer, unit=BigInteger), *_required(seen=LargeBinary)
    )
    op.create_table(
        "rollout_assignments",
        *_key(request_key=Text),
        *_required(time=_TIME, grammar=Text, release=Integer, on_candidate=Boolean, unit=BigInteger),
    )
    for table in "ledger_feedback", "rollout_assignments":
        op.create_index(f"ix_{table}_time", table, ["time"])
    op.create_index("ix_rollout_assignments_release", "rollout_assignments", ["grammar", "release"])


def _key(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True, autoincrement=False) for name, kind in kinds.items()]


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]
