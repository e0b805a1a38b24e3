"""`formwork serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def serve(
    config: Annotated[
        Path | None, Option(help="The settings file.", show_default="formwork.toml, if it exists")
    ] = None,
    model: Annotated[str | None, Option(help="A model on the hub or in a folder. Alone, it means no fallback.")] = None,
    base_url: Annotated[str | None, Option(help="An OpenAI-style URL at which --model is served.")] = None,
    fallback_model: Annotated[str | None, Option(help="A local model that answers when the primary can't.")] = None,
    engine: Annotated[str | None, Option(help="auto, embedded or vllm.", show_default="auto")] = None,
    dtype: Annotated[str | None, Option(help="auto, float32, bfloat16, float16 or int8.", show_default="auto")] = None,
    host: Annotated[str | None, Option(help="Beyond loopback, set FORMWORK_API_KEY.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(help="The port to listen on.", show_default="8000")] = None,
    grammars: Annotated[Path | None, Option(help="A folder of named, versioned grammars.")] = None,
    data_dir: Annotated[Path | None, Option(help="Where the ledger is kept.")] = None,
    no_drafts: Annotated[bool, Option("--no-drafts", help="Decode one token a pass. Answers are the same.")] = False,
) -> None:
    """Serve an OpenAI-style API whose answers fit their schema."""
    from formwork.app.settings import load_settings

    settings = load_settings(
        config,
        model=model,
        base_url=base_url,
        fallback_model=fallback_model,
        engine=engine,
        dtype=dtype,
        host=host,
        port=port,
        grammars=grammars,
        data_dir=data_dir,
        drafts=False if no_drafts else None,
    )

    from formwork.api import server

    server.serve(settings)
