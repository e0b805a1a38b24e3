"""The `formwork` command."""

import gc
import sys

import typer

from formwork.cli import bench, bench_gate, cost, grammar, ledger, serve
from formwork.errors import FormworkError

# Between collections. At the default of 700, collecting takes a tenth of the time that a command needs to start.
YOUNG_OBJECTS = 50_000

app = typer.Typer(
    help="An OpenAI-style server for open-weight models whose answers must fit a schema.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(bench.bench)
app.command()(bench_gate.gate)
app.command()(cost.cost)
app.add_typer(grammar.app, name="grammar")
app.add_typer(ledger.app, name="ledger")


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        app(prog_name="formwork")
    except FormworkError as error:
        sys.exit(f"formwork: {error}")
    finally:
        gc.freeze()  # or the interpreter spends a tenth of a second collecting garbage before it ends
