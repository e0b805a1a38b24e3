import pytest

from formwork.ladder.rollout import rollouts
from tests.ladder.rollout.rig import Shop
from tests.ledger.conftest import on_postgres, on_sqlite, postgres, quick_writer, site  # noqa: F401


@pytest.fixture(autouse=True)
def quick_rollouts(monkeypatch):
    monkeypatch.setattr(rollouts, "REPORT_EVERY_S", 0.02)


@pytest.fixture
def shop(on_sqlite, tmp_path):  # noqa: F811
    return Shop(on_sqlite, tmp_path)
