"""How each server is started, and what it can run."""

import json
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import servers
from formwork.engine.vllm import PRIVATE_ENVIRONMENT

FLOATS = ("float32", "bfloat16", "float16")
DTYPES = (*FLOATS, "int8")

# `disable_any_whitespace` is left off: the answers would lose the examples' spaces, and with them drafts and accuracy.
VLLM_BEST = {"structured_outputs_config": {"backend": "guidance"}}
VLLM_NGRAMS = {
    "method": "ngram",
    "prompt_lookup_min": 1,
    "prompt_lookup_max": 8,
    "num_speculative_tokens": 12,
    "num_speculative_tokens_per_batch_size": [(1, 2, 12), (3, 1 << 16, 6)],
}
# A slot with a KV cache of its own attends to less, and a shared instruction alone must not evict a slot's examples.
LLAMA_BEST = "--flash-attn on --no-kv-unified --slot-prompt-similarity 0.5"
LLAMA_NGRAMS = (
    "--spec-type ngram-simple,ngram-mod --spec-ngram-simple-size-n {match} --spec-ngram-simple-size-m {length} "
    "--spec-ngram-mod-n-match {loose_match} --spec-ngram-mod-n-min 1 --spec-ngram-mod-n-max 3"
)
LLAMA_SLOTS, LLAMA_SLOT_TOKENS = 8, 2048

Running = AbstractContextManager[servers.Server]


@dataclass(frozen=True)
class Setup:
    model: str
    dtype: str
    concurrency: int  # the highest that a server will meet
    vllm: dict  # engine arguments, for every server that runs on vLLM
    vllm_python: str
    vllm_environment: dict[str, str]
    llama_server: Path | None
    gguf: Path | None
    llama_flags: str

    @property
    def flags(self) -> tuple[str, ...]:
        return "--model", self.model, "--dtype", self.dtype


@dataclass(frozen=True)
class Contender:
    start: Callable[[Setup], Running]
    is_formwork: bool = False
    dtypes: tuple[str, ...] = FLOATS
    streams: bool = True
    needs_gguf: bool = False

    @property
    def body(self) -> dict:
        """What gives every server the same prompt, with no reasoning."""
        no_thinking = {"chat_template_kwargs": {"enable_thinking": False}}
        return no_thinking | ({"formwork": {"show_schema": False}} if self.is_formwork else {})


def _embedded(*flags: str) -> Contender:
    return Contender(lambda setup: servers.formwork(*setup.flags, "--engine", "embedded", *flags), True, DTYPES)


def _on_vllm(*flags: str) -> Contender:
    def start(setup: Setup) -> Running:
        environment = setup.vllm_environment | {"FORMWORK_PRIMARY": json.dumps({"vllm": setup.vllm})}
        arguments = *setup.flags, "--engine", "vllm", *flags
        return servers.formwork(*arguments, environment=environment, python=setup.vllm_python)

    return Contender(start, is_formwork=True)


def _stock_vllm(setup: Setup, **arguments: object) -> Running:
    flags = [part for name, value in (arguments | setup.vllm).items() for part in _vllm_flag(name, value)]
    command = setup.vllm_python, "-m", "vllm.entrypoints.openai.api_server", "--host", "127.0.0.1"
    return servers.running(*command, *setup.flags, *flags, environment=PRIVATE_ENVIRONMENT | setup.vllm_environment)


def _vllm_flag(name: str, value: object) -> list[str]:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}", value if isinstance(value, str) else json.dumps(value)]


def _llama(setup: Setup, *flags: str) -> Running:
    return servers.running(str(setup.llama_server), "--model", str(setup.gguf), "--host", "127.0.0.1", *flags)


def _tuned_llama(setup: Setup, speculation: str = "") -> Running:
    """A slot keeps one prompt, so spare ones serve as a cache."""
    slots, threads = max(setup.concurrency, LLAMA_SLOTS), len(os.sched_getaffinity(0))
    sizes = f"--parallel {slots} --ctx-size {slots * LLAMA_SLOT_TOKENS} --threads {threads}"
    return _llama(setup, *shlex.split(f"{sizes} {LLAMA_BEST} {speculation} {setup.llama_flags}"))


def _llama_ngrams(**sizes: int) -> Contender:
    """It drafts from the prompt where `match` tokens agree, and otherwise a little from any earlier request."""
    return Contender(partial(_tuned_llama, speculation=LLAMA_NGRAMS.format(**sizes)), dtypes=DTYPES, needs_gguf=True)


def _outlines(setup: Setup) -> Running:
    return servers.running(sys.executable, "-m", "benchmarks.outlines_server", *setup.flags)


CONTENDERS = {
    "embedded": _embedded(),
    "embedded-no-drafts": _embedded("--no-drafts"),
    "vllm": _on_vllm(),
    "vllm-no-drafts": _on_vllm("--no-drafts"),
    "stock-vllm": Contender(_stock_vllm),
    "stock-vllm-best": Contender(partial(_stock_vllm, **VLLM_BEST)),
    "stock-vllm-ngrams": Contender(partial(_stock_vllm, **VLLM_BEST, speculative_config=VLLM_NGRAMS)),
    "llama": Contender(_llama, dtypes=DTYPES, needs_gguf=True),
    "llama-best": Contender(_tuned_llama, dtypes=DTYPES, needs_gguf=True),
    "llama-ngrams": _llama_ngrams(match=3, length=15, loose_match=1),
    "llama-short-ngrams": _llama_ngrams(match=5, length=7, loose_match=2),  # for where a wrong draft costs more
    "outlines": Contender(_outlines, streams=False),
}
