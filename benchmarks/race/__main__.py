"""`python -m benchmarks.race SUITE` runs the race and prints its tables."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import BadParameter, Option

from benchmarks.race import results as results_file
from benchmarks.race.contenders import CONTENDERS, DTYPES, Setup
from benchmarks.race.plan import Plan, PlanError, deal, read_rows
from benchmarks.race.results import Record
from benchmarks.race.running import can_run, run_heats, turns
from benchmarks.race.table import Entry, report
from benchmarks.race.workloads import WORKLOADS, Suite
from benchmarks.servers import StartError
from formwork.errors import FormworkError

ROWS_HELP = f"Each as WORKLOAD, WORKLOAD@CONCURRENCY or WORKLOAD@CONCURRENCY:CASES, of all, {', '.join(WORKLOADS)}."


def main(
    cases: Path,
    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct",
    dtype: Annotated[str, Option(help=f"Any of {', '.join(DTYPES)}.")] = "float32",
    contenders: Annotated[str, Option(help=f"Any of {', '.join(CONTENDERS)}.")] = "vllm,stock-vllm,stock-vllm-ngrams",
    workloads: Annotated[str, Option(help=ROWS_HELP)] = "suite",
    concurrency: Annotated[list[int], Option(min=1, help="For workloads that name none. Repeat it for more.")] = [1, 8],  # noqa: B006
    limit: Annotated[int | None, Option(min=1, help="The cases of each repeat, for workloads that name none.")] = None,
    repeats: Annotated[int, Option(min=1, help="How often each row is timed, each time on new cases.")] = 1,
    starts: Annotated[int | None, Option(min=1, help="Starts of a server that share the repeats; one each.")] = None,
    examples: Annotated[int, Option(min=0, help="How many of each case's examples go into the prompt.")] = 2,
    warm_up: Annotated[int | None, Option(min=0, help="The first cases of a workload, which are not timed.")] = None,
    results: Annotated[Path, Option(help="Each heat is added here. The tables show it all.")] = Path("runs/race.jsonl"),
    vllm: Annotated[str, Option(help="vLLM's engine arguments as JSON, for every server that runs on it.")] = "{}",
    vllm_python: Annotated[str, Option(help="The Python that has vLLM.")] = sys.executable,
    vllm_environment: Annotated[str, Option(help="Variables as JSON, for the servers on vLLM only.")] = "{}",
    llama_server: Annotated[Path | None, Option(exists=True, dir_okay=False, resolve_path=True)] = None,
    gguf: Annotated[Path | None, Option(exists=True, help="--model at --dtype for llama.cpp; int8 is Q8_0.")] = None,
    llama_flags: Annotated[str, Option(help="More flags for every llama.cpp but the one at its defaults.")] = "",
) -> None:
    names = contenders.split(",")
    try:
        rows = read_rows(workloads, concurrency, limit)
        pools = {name: WORKLOADS[name].pool(Suite(cases, examples)) for name in {row.workload for row in rows}}
        earlier = [record for record in results_file.read(results) if record.model == model]
        plan = deal(rows, repeats, pools, warm_up, earlier)
    except (PlanError, FormworkError) as error:
        raise BadParameter(str(error)) from None
    on_vllm = _object(vllm, "--vllm"), vllm_python, _object(vllm_environment, "--vllm-environment")
    setup = Setup(model, dtype, max(row.concurrency for row in rows), *on_vllm, llama_server, gguf, llama_flags)
    for name in names:
        _check(name, setup, plan)
    all_started = _race(names, setup, plan, starts or repeats, results)
    print(report(results_file.read(results)))
    raise typer.Exit(0 if all_started else 1)


def _object(text: str, option: str) -> dict:
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError):
        raise BadParameter(f"{option} takes a JSON object") from None


def _check(name: str, setup: Setup, plan: Plan) -> None:
    if name not in CONTENDERS:
        raise BadParameter(f"there is no contender {name}; choose from {', '.join(CONTENDERS)}")
    if setup.dtype not in CONTENDERS[name].dtypes:
        raise BadParameter(f"{name} does not run in {setup.dtype}, only in {', '.join(CONTENDERS[name].dtypes)}")
    if CONTENDERS[name].needs_gguf and not (setup.llama_server and setup.gguf):
        raise BadParameter(f"{name} needs --llama-server and --gguf")
    if left_out := {heat.row.workload for heat in plan.heats if not can_run(name, heat)}:
        typer.echo(f"{name} cannot stream, so it sits out {', '.join(sorted(left_out))}.", err=True)


def _race(names: list[str], setup: Setup, plan: Plan, starts: int, path: Path) -> bool:
    """A server that does not start costs only its own figures."""
    all_started = True
    for name, heats in turns(names, plan, starts):
        try:
            for record in run_heats(name, setup, heats, plan.warm_ups):
                results_file.append(path, record)
                typer.echo(_progress(record), err=True)
        except StartError as error:
            typer.echo(f"{name}: {error}", err=True)
            all_started = False
    return all_started


def _progress(record: Record) -> str:
    run = record.run
    failure = next((f". A request failed: {result.error}" for result in run.results if result.error), "")
    figures = f"{Entry([record]).rate_text()} a second, {run.figures()['valid']} valid in {run.seconds:.0f} s"
    return f"{record.contender} {record.workload}@{record.concurrency} #{record.repeat + 1}: {figures}{failure}"


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a run that is cut stops its server
    typer.run(main)
