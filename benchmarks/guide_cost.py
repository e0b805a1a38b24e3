"""The guide's whole work for each token of known answers: drafts, masks, checks and the watch for runaways.

python -m benchmarks.guide_cost --suite SUITE.jsonl --schemas CASES.jsonl.xz [--tokenizer tokenizer.json]
"""

import argparse
import asyncio
import json
import time
from collections.abc import AsyncGenerator, Iterator
from itertools import islice
from pathlib import Path

from llguidance import LLTokenizer

from benchmarks import cases
from formwork.constraint import Constraint
from formwork.engine.checkpoint import Checkpoint
from formwork.engine.decoder import DecodeRequest, Update
from formwork.engine.settings import ModelSettings
from formwork.engine.steering.steer import steer
from formwork.errors import ConstraintError
from formwork.guide import replay
from formwork.guide.batch import Walk, fill_masks
from formwork.guide.drafts.budget import MAX_DRAFT, draft_threshold
from formwork.guide.factory import GuideFactory
from formwork.guide.lowering import lower_schema
from formwork.guide.vocabulary import Vocabulary
from formwork.guide.writing import write
from formwork.job import Job, Message

SETTINGS = ModelSettings(model="HuggingFaceTB/SmolLM2-135M-Instruct")
THRESHOLD = draft_threshold(1, "cpu")  # a lone request drafts the most


class Oracle:
    """Does for the guide all that an engine does, as if its model always chose the known answer's next token."""

    def __init__(self, guides: GuideFactory) -> None:
        self.answer: list[int] = []
        self.building = 0.0
        self.passes = 0
        self._guides = guides

    async def decode(self, request: DecodeRequest) -> AsyncGenerator[Update]:
        began = time.thread_time()
        guide = self._guides.build(request.guide, request.prompt)
        self.building += time.thread_time() - began
        while (start := len(guide.tokens)) < len(self.answer):
            draft = guide.draft(MAX_DRAFT, THRESHOLD)
            fill_masks([Walk(guide, draft)])
            self.passes += 1
            for token, drafted in zip(self.answer[start : start + len(draft) + 1], [*draft, None], strict=False):
                if not guide.accept(token):
                    raise RuntimeError("The guide refused a token of an answer that it had admitted.")
                if token != drafted:
                    break
            yield Update(guide.tokens[start:], finish="stop" if len(guide.tokens) == len(self.answer) else None)
        guide.learn()


def of_suite(path: Path) -> Iterator[tuple[Job, object]]:
    for case in cases.read_cases(path, examples=2):
        messages = tuple(Message(message["role"], message["content"]) for message in case.messages)
        yield Job(messages, constraint=Constraint.from_schema(case.schema)), case.expected


def of_schemas(path: Path, every: int) -> Iterator[tuple[Job, object]]:
    """Each schema is new to the guide, and is its own prompt."""
    for case in islice(replay.read_cases(path), 0, None, every):
        job = Job((Message("user", json.dumps(case["schema"])),), constraint=Constraint.from_schema(case["schema"]))
        yield from islice(((job, test["data"]) for test in case["tests"] if test["valid"]), 1)


async def measure(name: str, vocabulary: Vocabulary, answers: Iterator[tuple[Job, object]]) -> None:
    oracle, sieve = Oracle(GuideFactory(vocabulary)), GuideFactory(Vocabulary(LLTokenizer("byte")))
    seconds, tokens, count = 0.0, 0, 0
    for job, value in answers:
        try:
            lowered = lower_schema(job.constraint)
        except ConstraintError:
            continue
        text = write(value, lowered.plan, lowered.plan.root)
        if not all(replay.admits(lowered, text, sieve)):
            continue
        oracle.answer = vocabulary.encode(text.encode())
        prompt = vocabulary.encode("\n".join(message.content for message in job.messages).encode())
        decoder, spec = steer(oracle, vocabulary, SETTINGS, job, len(oracle.answer))
        began = time.thread_time()
        async for update in decoder.decode(DecodeRequest(prompt, job.sampling, len(oracle.answer), spec)):
            tokens += len(update.tokens)
        seconds, count = seconds + time.thread_time() - began, count + 1
    print(
        f"{name}, vocabulary of {vocabulary.size}: {(seconds - oracle.building) / tokens * 1e6:.0f} µs a token, "
        f"{oracle.building / count * 1e3:.2f} ms to build a guide, {tokens / oracle.passes:.1f} tokens a pass "
        f"({count} answers, {tokens} tokens)"
    )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, help="labelled requests")
    parser.add_argument("--schemas", type=Path, help="schemas with valid instances")
    parser.add_argument("--every", type=int, default=1, help="take every nth schema")
    parser.add_argument("--tokenizer", help=f"a tokenizer.json, in place of that of {SETTINGS.model}")
    options = parser.parse_args()
    vocabulary = (
        Vocabulary(LLTokenizer(options.tokenizer)) if options.tokenizer else Checkpoint.load(SETTINGS).vocabulary
    )
    if options.suite:
        await measure(options.suite.name, vocabulary, of_suite(options.suite))
    if options.schemas:
        await measure(options.schemas.name, vocabulary, of_schemas(options.schemas, options.every))


if __name__ == "__main__":
    asyncio.run(main())
