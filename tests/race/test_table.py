from benchmarks.load import Result, Run
from benchmarks.race import results
from benchmarks.race.results import Record
from benchmarks.race.table import report


def heat(contender, seconds, repeat=0, dtype="float32", workload="suite", valid=4, prompt_tokens=9, cases="abcd"):
    answers = [Result("", 1.0, "", n < valid, 1, 2, tokens=10, prompt_tokens=prompt_tokens) for n in range(4)]
    inputs = [f"{case}{repeat}" for case in cases]
    return Record("m", dtype, workload, 1, repeat, contender, "", inputs, 2 * 10**9, Run(answers, seconds))


def table(title, *records):
    section = next((part for part in report(list(records)).split("### ") if title in part), "")
    header, *rows = [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| ")] or [[]]
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_ratio_is_to_the_best_peer_with_the_range_of_the_repeats():
    seconds = {"embedded": (1, 3), "llama": (8, 8), "stock-vllm": (4, 6)}
    records = [heat(name, time, repeat) for name, times in seconds.items() for repeat, time in enumerate(times)]
    [row] = table("same precision", *records)
    assert (row["a second"], row["best peer"]) == ("2.00 (1.33 to 4.00)", "stock-vllm, float32")
    assert row["ratio"] == "2.50 (2.00 to 4.00)"


def test_a_quick_peer_with_invalid_answers_is_not_the_best():
    [row] = table("same precision", heat("embedded", 8), heat("llama", 4), heat("outlines", 2, valid=1))
    assert (row["best peer"], row["ratio"]) == ("llama, float32", "0.50")


def test_only_heats_on_the_same_cases_are_compared():
    ours = heat("embedded", 2), heat("embedded", 0.1, repeat=1)
    [row] = table("same precision", *ours, heat("llama", 4), heat("outlines", 1, cases="wxyz"))
    assert row["ratio"] == "2.00"


def test_precisions_are_compared_apart_and_at_each_sides_fastest():
    records = (
        heat("embedded", 2),
        heat("embedded", 1, dtype="bfloat16"),
        heat("llama", 8),
        heat("llama", 3, dtype="int8"),
    )
    assert [row["ratio"] for row in table("same precision", *records)] == ["4.00"]
    [row] = table("fastest precision", *records)
    assert (row["Formwork"], row["best peer"], row["ratio"]) == ("embedded, bfloat16", "llama, int8", "3.00")


def test_a_different_prompt_is_pointed_out():
    [row] = table("same precision", heat("embedded", 1, prompt_tokens=8), heat("llama", 2))
    assert row["ratio"] == "2.00, but the prompts differ"


def test_prose_is_rated_in_tokens():
    assert table("every contender", heat("llama", 2, workload="prose"))[0]["a second"] == "20.00 tokens"


def test_a_heat_that_is_run_again_replaces_the_one_in_the_file(tmp_path):
    path = tmp_path / "runs" / "race.jsonl"
    for record in heat("llama", 8), heat("llama", 2):
        results.append(path, record)
    [row] = table("every contender", *results.read(path))
    assert (row["valid"], row["a second"], row["peak GB"]) == ("4/4", "2.00", "2.0")
