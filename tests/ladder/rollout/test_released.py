import sqlite3
from contextlib import closing
from pathlib import Path

from formwork.grammars.loading import restore_version
from formwork.grammars.registry import Registry, bundled_folder
from formwork.ladder.rollout.releases import open_releases
from formwork.ledger.settings import LedgerSettings

DUMP = Path(__file__).parents[2] / "ledger/released/0.2.0.sql"


def test_a_released_rollout_opens_and_its_files_do_not_count_as_edited(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as connection:
        connection.executescript(DUMP.read_text())
    with open_releases(LedgerSettings(), tmp_path, create=False) as releases:
        release, served = releases.current()["sentiment"], releases.served()
    assert (release.stable, release.candidate, release.share, len(release.plan)) == ("v1", "v2", 0.1, 8)
    assert restore_version("sentiment@v2", served["sentiment@v2"]).hash == "9035a3a945b63857"
    registry = Registry.open(bundled_folder())
    registry.remember(served)
    assert registry.problems() == []
