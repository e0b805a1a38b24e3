"""`formwork bench` and `formwork gate` against a stand-in server."""

import csv
import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from formwork.errors import FormworkError
from tests.bench.rig import CHATTY, HALF_RIGHT, INVALID, RIGHT, SCHEMA, row, write_lines
from tests.conftest import MODEL
from tests.upstream import Whole, says


@pytest.fixture
def suite(tmp_path):
    return write_lines(tmp_path / "suite.jsonl", map(row, range(4)))


def summary(folder="run"):
    return json.loads(Path(folder, "summary.json").read_text())


def attempts(folder="run"):
    return [json.loads(line) for line in Path(folder, "attempts.jsonl").read_text().splitlines()]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_run_writes_its_attempts_summary_and_report(bench, upstream, suite):
    upstream.will(says(CHATTY), says(RIGHT), says(RIGHT), says(CHATTY), says(RIGHT))
    result = bench(suite, "--arms", "guided,fast-fail", "--limit", 2)
    keys = "arm", "case", "attempt", "text", "finish_reason", "label", "completion_tokens", "false_kill"
    assert [tuple(each[key] for key in keys) for each in attempts()] == [
        ("fast-fail", "c0", 1, "Sure, it", None, "NON_JSON_TEXT", 2, True),
        ("fast-fail", "c0", 2, RIGHT, "stop", "OK", 7, None),
        ("fast-fail", "c1", 1, RIGHT, "stop", "OK", 7, None),
        ("guided", "c0", 1, RIGHT, "stop", "OK", 7, None),
        ("guided", "c1", 1, RIGHT, "stop", "OK", 7, None),
    ]
    arm = summary()["arms"]["fast-fail"]
    assert (arm["raw_failure_rate"], arm["residual_failure_rate"], arm["field_accuracy"]) == (0.5, 0, 1)
    assert arm["wasted_tokens"] == attempts()[0]["prompt_tokens"] + 2
    assert arm["tokens_per_valid"] == sum(a["prompt_tokens"] + a["completion_tokens"] for a in attempts()[:3]) / 2
    assert "fast-fail 50% 50% 0%" in " ".join(result.stdout.split())
    assert "too small" in result.stdout
    assert summary()["headline"] in Path("run/report.html").read_text()
    assert ["response_format" in body for body in upstream.bodies] == [False] * 4 + [True] * 2


def test_a_real_model_is_loaded_and_what_it_ran_as_is_recorded(formwork):
    flags = "--arms=guided", "--limit=1", "--engine=embedded", "--dtype=float32", "--out=run"
    formwork("bench", "classification", "--model", MODEL, *flags)
    assert summary()["arms"]["guided"]["raw_failure_rate"] == 0
    assert "float32" in json.loads(Path("run/run.json").read_text())["sittings"][0]["loaded"][MODEL]


def test_a_sweep_is_given_by_setting_and_pooled(bench, upstream, suite):
    upstream.will(says(RIGHT), says(INVALID))
    bench(suite, "--arms", "free", "--limit", 1, "--max-tokens", "64,32")
    rates = [(each["max_tokens"], each["arms"]["free"]["raw_failure_rate"]) for each in summary()["settings"]]
    assert (rates, summary()["arms"]["free"]["raw_failure_rate"]) == ([(64, 0), (32, 1)], 0.5)


def test_the_whole_suite_is_checked_before_anything_runs(bench, upstream, tmp_path):
    with pytest.raises(FormworkError, match=r"bad\.jsonl:2"):
        bench(write_lines(tmp_path / "bad.jsonl", [row(0), row(1, schema={"type": 3})]), "--limit", 1)
    assert not upstream.bodies
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "flag", ["--arms=best", "--arms=", "--temperature=nan", "--examples=-1", "--max-tokens=0", "--limit=0"]
)
def test_a_bad_option_is_named(bench, suite, flag):
    result = bench(suite, flag)
    assert result.exit_code == 2
    assert flag.split("=")[0] in result.stderr


def test_a_csv_takes_its_schema_and_instruction_from_options(bench, upstream):
    Path("s.csv").write_text("input,expected.city,expected.zip\nWhere?,Oslo,150\n")
    Path("city.json").write_text(json.dumps(SCHEMA))
    upstream.will(says(RIGHT))
    bench("s.csv", "--schema", "city.json", "--instruction", "Be brief.", "--arms", "guided")
    assert summary()["arms"]["guided"]["exact_match"] == 1
    assert "Be brief." in json.dumps(upstream.bodies[0]["messages"])


@pytest.mark.parametrize(
    ("flags", "switch", "effort"),
    [((), None, None), (("--dialect=vllm",), {"enable_thinking": False}, None), (("--thinking",), None, "medium")],
)
def test_thinking_is_the_same_in_every_arm(bench, upstream, suite, flags, switch, effort):
    upstream.will(says(RIGHT))
    bench(suite, "--limit", 1, *flags)
    asked = [(body.get("chat_template_kwargs"), body.get("reasoning_effort")) for body in upstream.bodies]
    assert asked == [(switch, effort)] * 5


def test_model_output_in_the_csv_is_no_formula(bench, upstream, suite):
    upstream.will(says("=SUM(A1:A9)"))
    bench(suite, "--arms", "free", "--limit", 1)
    with Path("run/attempts.csv").open(encoding="utf-8-sig") as file:
        assert [each["text"] for each in csv.DictReader(file)] == ["'=SUM(A1:A9)"]


def test_secrets_stay_out_of_the_run(formwork, upstream, suite, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hush-1")
    upstream.will(says(RIGHT))
    url = f"{upstream.url.replace('//', '//me:hush-2@')}?key=hush-3"
    formwork("bench", suite, "--model=m", f"--base-url={url}", "--api-key-env=MY_KEY", "--arms=free", "--out=run")
    assert not any(b"hush" in content for content in contents("run").values())
    manifest = json.loads(Path("run/run.json").read_text())
    assert manifest["engines"][0]["base_url"] == upstream.url
    assert {"formwork", "python", "cpu"} <= manifest["sittings"][0]["environment"].keys()


def test_an_unreachable_endpoint_measures_nothing_and_can_be_corrected(formwork, bench, upstream, suite):
    with socket.socket() as closed, pytest.raises(FormworkError, match="out of reach"):
        closed.bind(("127.0.0.1", 0))
        formwork("bench", suite, "--model=m", f"--base-url=http://127.0.0.1:{closed.getsockname()[1]}", "--out=run")
    assert not Path("run/summary.json").exists()
    upstream.will(says(RIGHT))
    assert bench(suite, "--arms", "free").exit_code == 0


@pytest.mark.parametrize("status", [400, 401])
def test_an_endpoint_that_refuses_everything_measures_nothing(bench, upstream, suite, status):
    upstream.will(Whole(status))
    with pytest.raises(FormworkError, match=r"no answer|No request got an answer"):
        bench(suite)
    assert not Path("run/summary.json").exists()


def test_resuming_retries_the_outages_alone(bench, upstream, suite):
    upstream.will(says(INVALID), Whole(503), says(RIGHT))
    assert "out of reach" in bench(suite, "--arms", "free").stdout
    assert summary()["arms"]["free"]["raw_failure_rate"] == 1 / 3
    upstream.will(says(RIGHT))
    bench(suite, "--arms", "free")
    assert len(upstream.bodies) == 1
    assert summary()["arms"]["free"]["raw_failure_rate"] == 1 / 4
    assert [each["case"] for each in attempts()] == ["c0", "c1", "c2", "c3"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_with_its_sequels(bench, upstream, suite, stop):
    upstream.will(says(CHATTY), says(RIGHT), says(RIGHT), says("{", finish=None, end="hang"))
    flags = "--model=m", f"--base-url={upstream.url}", "--concurrency=1", "--arms=fast-fail", "--out=run"
    with subprocess.Popen([sys.executable, "-m", "formwork", "bench", suite, *flags]) as process:
        while len(upstream.bodies) < 4 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
    assert process.returncode in (130, -signal.SIGKILL)
    assert len(attempts()) == 3
    with Path("run/trials.jsonl").open("a") as file:
        file.write('{"heat": {"sett')
    upstream.will(says(RIGHT), says(RIGHT), says(CHATTY))
    bench(suite, "--arms", "fast-fail")
    assert len(upstream.bodies) == 3
    assert [each["case"] for each in attempts()] == ["c0", "c0", "c1", "c2", "c3"]
    assert summary()["arms"]["fast-fail"]["false_kills"] == 1


@pytest.mark.parametrize("written", [(), ("run.json",), ("run.json", "trials.jsonl")])
def test_a_run_killed_while_it_lays_out_its_folder_starts_again(bench, upstream, suite, written):
    upstream.will(says(RIGHT))
    bench(suite, "--arms", "free", out="whole")
    Path("run").mkdir()
    for name in written:
        Path("run", name).write_bytes(Path("whole", name).read_bytes() if name == "run.json" else b"")
    Path("run/run.partial").write_text("{")
    bench(suite, "--arms", "free")
    assert summary()["arms"]["free"]["valid"] == 4


def test_a_run_of_the_first_release_opens_whole_and_resumes(bench, formwork, upstream, suite):
    shutil.copytree(Path(__file__).parent / "released/0.1.0", "run")
    manifest = json.loads(Path("run/run.json").read_text())
    manifest["engines"][0] |= {"base_url": upstream.url, "since_dropped": 1}
    Path("run/run.json").write_text(json.dumps(manifest))
    assert formwork("gate", "run", "run").exit_code == 0
    bench(suite, "--arms", "fast-fail,guided", "--limit", 2)
    arm = summary()["arms"]["fast-fail"]
    assert (upstream.bodies, arm["raw_failure_rate"], arm["false_kills"], arm["tokens"]) == ([], 0.5, 1, 77)


def test_a_sweep_over_more_examples_than_there_are_says_so(bench, upstream, suite):
    upstream.will(says(RIGHT))
    assert "fewer than the 5 examples asked for in 4 cases" in bench(suite, "--arms=free", "--examples=0,5").stdout


@pytest.mark.parametrize(("flag", "what"), [("--seed=1", "seed"), ("--limit=2", "cases"), ("--dialect=vllm", "engine")])
def test_a_run_never_overwrites_another(bench, upstream, suite, flag, what):
    upstream.will(says(RIGHT))
    bench(suite, "--arms", "free")
    before = contents("run")
    with pytest.raises(FormworkError, match=f"other .*{what}"):
        bench(suite, "--arms", "free", flag)
    assert contents("run") == before


@pytest.mark.parametrize("name", ["report.html", "run.json"])
def test_a_folder_of_other_things_is_left_alone(bench, suite, name):
    Path("run").mkdir()
    Path("run", name).write_text("mine")
    with pytest.raises(FormworkError, match=r"not empty|cannot be read"):
        bench(suite)
    assert contents("run") == {name: b"mine"}


def test_two_runs_cannot_share_a_folder_at_once(bench, suite):
    with FileLock("run/.lock"), pytest.raises(FormworkError, match="Another"):
        bench(suite)


@pytest.fixture
def gate(formwork, bench, upstream, suite):
    def compare(before, after, *flags, bench_flags=()):
        for out, replies, more in (("old", before, ()), ("new", after, bench_flags)):
            upstream.will(*map(says, replies))
            bench(suite, "--arms", "free", *more, out=out)
        return formwork("gate", "old", "new", *flags)

    return compare


def test_the_gate_fails_a_regression_and_lists_the_cases(gate):
    result = gate([RIGHT, RIGHT, HALF_RIGHT, RIGHT], [INVALID, RIGHT])
    assert result.exit_code == 1
    assert "worse: c0 (free): correct -> failed (SCHEMA_MISMATCH)" in result.stdout
    assert "better: c2 (free): 1 of 2 fields -> correct" in result.stdout
    assert "Raw failures 0% -> 25%" in result.stdout
    assert "c1" not in result.stdout


@pytest.mark.parametrize(("allowed", "regressed"), [("2%", ["field_accuracy", "exact_match"]), ("0.25", [])])
def test_the_gate_sees_wrong_content_in_a_valid_format(gate, allowed, regressed):
    result = gate([RIGHT], [HALF_RIGHT, RIGHT], "--json", "--max-accuracy-drop", allowed)
    assert [check["figure"] for check in json.loads(result.stdout)["checks"] if check["regressed"]] == regressed
    assert result.exit_code == bool(regressed)


def test_the_gate_tells_of_a_baseline_with_gaps(formwork, bench, upstream, suite):
    upstream.will(says(RIGHT), Whole(503))
    bench(suite, "--arms", "free")
    said = formwork("gate", "run", "run").stdout
    assert "no answer to 3 of its 4 requests" in said
    assert "A sample of 1 case is too small" in said


def test_the_gate_sees_a_rise_in_tokens(gate):
    assert "Tokens per case" in gate([RIGHT], [RIGHT.replace(" ", " " * 60)]).stdout


def test_the_gate_passes_an_improvement_under_another_setting(gate):
    assert gate([INVALID, RIGHT], [RIGHT], bench_flags=("--temperature", "0.3")).exit_code == 0


@pytest.mark.parametrize("less", [("--limit", 3), ("--arms", "guided")])
def test_a_run_cannot_pass_by_leaving_things_out(gate, less):
    with pytest.raises(FormworkError, match=r"lacks|no answer"):
        gate([RIGHT], [RIGHT], bench_flags=less)
