"""The real server over an engine that computes nothing, so that what is measured is the front end.

With the hop, the chat template, the tokenizer, schema lowering and the engine's process are real too, and only masks
and forward passes are missing. The answer is always `document(items)`.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from benchmarks import servers
from formwork.engine.decoder import Update
from formwork.engine.process.link import Command, Link, Ready, Submit
from formwork.engine.settings import ModelSettings
from formwork.job import Chunk, Job, Usage

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"  # for its tokenizer
CONTEXT = 131_072
GOODS = "anchor basket candle drum easel funnel goblet hammer inkwell jug kettle ladder mirror needle oar".split()  # noqa: SIM905
ITEM = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "count": {"type": "integer", "minimum": 1}},
    "required": ["name", "count"],
    "additionalProperties": False,
}
SCHEMA = {
    "type": "object",
    "properties": {
        "customer": {"type": "string", "description": "Who ordered"},
        "city": {"type": ["string", "null"], "description": "Where it goes"},
        "speed": {"enum": ["standard", "express"]},
        "items": {"type": "array", "items": ITEM},
    },
    "required": ["customer", "city", "speed", "items"],
    "additionalProperties": False,
}


def document(items: int) -> str:
    goods = [{"name": name, "count": 3 + 7 * number} for number, name in enumerate(GOODS[:items])]
    return json.dumps({"customer": "Ada Okafor", "city": "Lisbon", "speed": "express", "items": goods})


def order(number: int = 0, schema: dict = SCHEMA, **fields: object) -> bytes:
    """The body of a request of the usual size."""
    text = (
        f"Order {number}: this is Ada Okafor. Please send three anchors to my workshop in Lisbon, as fast as you can."
    )
    messages = [{"role": "system", "content": "Extract the order from the message."}, {"role": "user", "content": text}]
    response_format = {"type": "json_schema", "json_schema": {"name": "order", "schema": schema}}
    return json.dumps({"messages": messages, "response_format": response_format, "temperature": 0} | fields).encode()


@contextmanager
def running(*flags: str, **settings: object) -> Iterator[servers.Server]:
    """`settings` are named as their variables are, such as `primary__max_queued`."""
    with tempfile.TemporaryDirectory() as data:
        environment = {
            f"FORMWORK_{name.upper()}": str(value) for name, value in (settings | {"data_dir": data}).items()
        }
        environment["PYTHONPATH"] = str(Path(__file__).parents[1])
        with servers.running(
            sys.executable, "-m", "benchmarks.front_end_server", *flags, environment=environment
        ) as server:
            yield server


class InProcess:
    model, revision, state = MODEL, None, "ready"

    def __init__(self, steps: list[list[int]], pieces: list[bytes]) -> None:
        self._chunks, count = [], 0
        for step in steps:
            count += len(step)
            text = b"".join(pieces[token] for token in step).decode()
            self._chunks.append(Chunk(text, Usage(100, count), "stop" if step is steps[-1] else None))

    async def start(self) -> None:
        pass

    close = start

    async def generate(self, job: Job) -> AsyncGenerator[Chunk]:
        for chunk in self._chunks:
            await asyncio.sleep(0)
            yield chunk


def decode(settings: ModelSettings, link: Link) -> None:
    """The engine's process. Each pass gives a step to the first `max_running` requests, as a batching engine does."""
    steps, pass_seconds = json.loads(os.environ["SCRIPT"])
    updates, count = [], 0
    for passes, step in enumerate(steps, 1):
        count += len(step)
        updates.append(Update(step, Usage(100, count, forward_passes=passes), "stop" if passes == len(steps) else None))
    commands: SimpleQueue[Command | None] = SimpleQueue()
    Thread(target=lambda: [*map(commands.put, iter(link.receive, None)), commands.put(None)], daemon=True).start()
    link.send(Ready(CONTEXT, "no model"))
    requests: dict[int, Iterator[Update]] = {}
    while True:
        while not (requests and commands.empty()):
            if (command := commands.get()) is None:
                return
            if isinstance(command, Submit):
                requests[command.id] = iter(updates)
            else:
                requests.pop(command.id, None)
                link.send({})
        time.sleep(pass_seconds)
        progress = {number: next(left) for number, left in islice(requests.items(), settings.max_running)}
        for number in [number for number, update in progress.items() if update.finish]:
            del requests[number]
        link.send(progress)


def main() -> None:
    from formwork.api.server import serve
    from formwork.app.settings import load_settings
    from formwork.engine.checkpoint import Checkpoint
    from formwork.engine.local import LocalEngine

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--no-hop", action="store_true")
    parser.add_argument("--items", type=int, default=1)
    parser.add_argument("--tokens-a-pass", type=int, default=1000)
    parser.add_argument("--pass-seconds", type=float, default=0)
    options = parser.parse_args()
    settings = load_settings(model=MODEL, port=options.port)
    vocabulary = Checkpoint.load(settings.primary).vocabulary
    tokens, size = vocabulary.encode(document(options.items).encode()), options.tokens_a_pass
    steps = [tokens[start : start + size] for start in range(0, len(tokens), size)]
    os.environ["SCRIPT"] = json.dumps([steps, options.pass_seconds])
    hop = LocalEngine("benchmarks.front_end_server:decode", settings.primary)
    serve(settings, [InProcess(steps, vocabulary.pieces) if options.no_hop else hop])


if __name__ == "__main__":
    main()
