"""Time a registry of many versions: its first reading, a look for changes, and what a grammar adds to a request.

python -m benchmarks.registry_load [--grammars N] [--versions N]

Each version is the largest bundled one with a schema of its own, so that no cache helps.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from formwork.app.service import Service
from formwork.app.settings import Settings
from formwork.ask import Ask
from formwork.grammars.registry import Registry, bundled_folder
from formwork.job import Chunk, Job, Message, Usage

REQUESTS = 2000


class InstantEngine:
    model, revision, state, text = "instant", None, "ready", ""

    async def generate(self, job):
        yield Chunk(self.text, Usage(), "stop")

    async def start(self):
        pass

    async def close(self):
        pass


def write_registry(folder, grammars, versions):
    text = (bundled_folder() / "support-ticket" / "v3.yaml").read_text(encoding="utf-8")
    for grammar in range(grammars):
        (folder / f"g{grammar}").mkdir(parents=True)
        for version in range(1, versions + 1):
            own = text.replace("should answer.", f"should answer ({grammar}.{version}).")
            (folder / f"g{grammar}" / f"v{version}.yaml").write_text(own, encoding="utf-8")


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


async def median_ms(folder):
    """By the grammar's bare name, and with the same prompt and schema in the request."""
    engine = InstantEngine()
    settings = Settings(primary={"model": "instant"}, grammars=folder / "grammars", data_dir=folder / "data")
    async with Service(settings, [engine]) as service:
        version = service.grammars.get("g0")
        engine.text = version.text_of(version.definition.default)
        job = Job((Message("user", "Where is my parcel?"),))
        spelled = replace(job, messages=version.opening("primary") + job.messages, constraint=version.constraint)
        asks = {"by name": Ask("a", job, grammar="g0"), "spelled out": Ask("a", spelled, show_schema=False)}
        seconds = {way: [] for way in asks}
        for way in [*asks] * REQUESTS:
            began = time.perf_counter()
            async for _ in service.ladder.answer(asks[way]):
                pass
            seconds[way].append(time.perf_counter() - began)
    return {way: 1000 * statistics.median(each) for way, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grammars", type=int, default=100)
    parser.add_argument("--versions", type=int, default=10, help="of each grammar")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_registry(folder / "grammars", options.grammars, options.versions)
        registry, seconds = timed(lambda: Registry.open(folder / "grammars"))
        print(f"{sum(len(registry.versions(each)) for each in registry.names())} versions load in {seconds:.2f} s")
        print(f"a look for changes takes {1000 * timed(registry.reload)[1]:.1f} ms")
        for way, milliseconds in asyncio.run(median_ms(folder)).items():
            print(f"a request {way} takes {milliseconds:.3f} ms")


if __name__ == "__main__":
    main()
