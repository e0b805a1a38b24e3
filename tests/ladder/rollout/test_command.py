import pytest

from formwork.bench.versions import evidence
from formwork.errors import FormworkError
from formwork.grammars.registry import Registry
from tests.ladder.rollout.rig import TEAMS, schema, store_of


def compared(shop, label="v2", obstacles=()):
    registry = Registry.open(shop.grammars)
    evidence.record(
        shop.site.folder, registry.get("ticket@v1"), registry.get(f"ticket@{label}"), "big", None, obstacles
    )


def last(shop, *names):
    release = shop.status()["releases"][-1]
    return tuple(release[name] for name in names)


def test_a_version_that_passes_goes_to_a_tenth_then_further_then_to_all_and_back(shop):
    compared(shop)
    assert "v2 serves 10% of traffic and v1 the rest" in shop.run("promote", "ticket@v2").stdout
    assert "v2 serves 50%" in shop.run("promote", "ticket@v2", "--share", "50%").stdout
    for _ in range(2):
        assert "v2 serves all traffic" in shop.run("promote", "ticket@v2", "--all").stdout
    assert "v1 serves all traffic" in shop.run("rollback", "ticket", "--reason", "[red]Too slow\x1b").stdout
    history = [(each["action"], each["share"], each["forced"]) for each in shop.status()["releases"]]
    assert [step[:2] for step in history] == [
        ("adopt", 0),
        ("promote", 0.1),
        ("promote", 0.5),
        ("promote", 0),
        ("rollback", 0),
    ]
    assert not any(step[2] for step in history)
    assert "[red]Too slow\\x1b" in shop.run("status", "ticket").stdout
    assert shop.run("status").stdout == "ticket: v1 serves all traffic\n"


@pytest.mark.parametrize(
    ("change", "found", "obstacle"),
    [
        ({"prompts": {"fallback": "Give the team."}}, [], "lint: .*order"),
        ({"schema": schema(team={"enum": [*TEAMS, "returns"]})}, [], "diff: Breaking"),
        ({}, ["The floor is broken."], "compare: The floor is broken"),
        ({}, None, "compare: .*have not been compared"),
    ],
)
def test_each_check_stops_a_promotion_unless_it_is_forced(shop, change, found, obstacle):
    shop.write("v2", "Second", **change)
    if found is not None:
        compared(shop, obstacles=found)
    with pytest.raises(FormworkError, match=f"not promoted.\n- {obstacle}[^\n]*\n(.*\n)?Mend"):
        shop.run("promote", "ticket@v2")
    assert store_of(shop.site).current() == store_of(shop.site).served() == {}
    assert "Forced past" in shop.run("promote", "ticket@v2", "--force").stderr
    assert last(shop, "candidate", "forced") == ("v2", True)


def test_what_was_forced_narrows_freely_and_widens_only_by_force(shop):
    shop.run("promote", "ticket@v2", "--force", "--expect", "/team")
    shop.run("promote", "ticket@v2", "--share", "0.05")
    assert last(shop, "share", "forced") == (0.05, True)
    assert not any("team" in finding["signal"] for finding in shop.status()["evidence"]["findings"])
    with pytest.raises(FormworkError, match="not promoted"):
        shop.run("promote", "ticket@v2", "--all")


def test_a_version_edited_since_it_was_out_is_stopped(shop):
    compared(shop)
    shop.run("promote", "ticket@v2")
    shop.run("rollback", "ticket@v2")
    shop.write("v2", "Edited")
    with pytest.raises(FormworkError, match="edited after it was served"):
        shop.run("promote", "ticket@v2")


def test_broken_files_stop_neither_a_forced_promotion_nor_a_rollback(shop):
    shop.run("promote", "ticket@v2", "--force", "--all")
    shop.write("v3", "Third")
    (shop.grammars / "ticket" / "v2.yaml").unlink()
    (shop.grammars / "ticket" / "cases.jsonl").write_text("{")
    shop.run("promote", "ticket@v3", "--force")
    shop.grammars.rename(shop.grammars.with_name("gone"))
    assert "v2 serves all" in shop.run("rollback", "ticket").stdout


def test_a_second_candidate_and_unknown_names_are_refused(shop):
    with pytest.raises(FormworkError, match="There is no ledger"):
        shop.run("rollback", "ticket")
    shop.write("v3", "Third")
    shop.run("promote", "ticket@v2", "--force")
    for reference, message in ("ticket@v3", "in a rollout"), ("ticket", "ticket@v1, ticket@v2"), ("ticket@v9", "These"):
        with pytest.raises(FormworkError, match=message):
            shop.run("promote", reference, "--force")


@pytest.mark.parametrize("share", ["0", "10", "101%", "-5%", "nan", "half"])
def test_a_share_that_could_be_misread_is_refused(shop, share):
    refusal = shop.run("promote", "ticket@v2", "--force", "--share", share)
    assert (refusal.exit_code, "not a share" in refusal.stderr) == (2, True)
