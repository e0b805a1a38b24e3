"""The time that a step of a large batch spends on masks, and on drafting. It is what would hold a GPU back.

python -m benchmarks.batch_masks SUITE.jsonl --tokenizer tokenizer.json
"""

import argparse
import json
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from llguidance import LLTokenizer

from formwork.bench.suite import read_suite
from formwork.guide.batch import Walk, fill_masks
from formwork.guide.drafts.budget import MAX_DRAFT, draft_threshold
from formwork.guide.factory import GuideFactory
from formwork.guide.guide import Guide
from formwork.guide.lowering import lower_schema
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary

STEPS = 60
SETTLING_STEPS = 20  # until the answers are at all stages


class Answer:
    """A guide, and the tokens that its model is taken to choose."""

    def __init__(self, guide: Guide, tokens: list[int]) -> None:
        self.guide, self.tokens = guide, tokens

    def advance(self, draft: list[int]) -> int:
        start = len(self.guide.tokens)
        for token, drafted in zip(self.tokens[start:], [*draft, None], strict=False):
            if not self.guide.accept(token):
                raise RuntimeError("An expected answer does not fit its schema's order of keys.")
            if token != drafted:
                break
        return len(self.guide.tokens) - start


def answers(suite: Path, vocabulary: Vocabulary, drafts: bool) -> Iterator[Answer]:
    guides = GuideFactory(vocabulary)
    for case in cycle(case for case in read_suite(str(suite)).cases if case.constraint.is_json and case.expected):
        grammar, fingerprint = lower_schema(case.constraint).grammar, case.constraint.fingerprint
        prompt = vocabulary.encode("\n".join(message.content for message in case.messages(2)).encode())
        guide = guides.build(GuideSpec(grammar, is_json=True, fingerprint=fingerprint, drafts=drafts), prompt)
        yield Answer(guide, vocabulary.encode(json.dumps(json.loads(case.expected), ensure_ascii=False).encode()))


def measure(source: Iterator[Answer], size: int) -> str:
    batch, steps = [next(source) for _ in range(size)], []
    for _ in range(SETTLING_STEPS + STEPS):
        began = time.perf_counter()
        walks = [Walk(answer.guide, answer.guide.draft(MAX_DRAFT, draft_threshold(size, "cuda"))) for answer in batch]
        drafted = time.perf_counter()
        rows = sum(map(len, fill_masks(walks)))
        masked = time.perf_counter()
        tokens = sum(answer.advance(walk.draft) for answer, walk in zip(batch, walks, strict=True))
        steps.append(((masked - drafted) * 1e3, (drafted - began) * 1e3, rows, tokens))
        batch = [answer if len(answer.guide.tokens) < len(answer.tokens) else next(source) for answer in batch]
    masking, drafting, rows, tokens = np.array(steps[SETTLING_STEPS:]).T
    return (
        f"masks {np.median(masking):.1f} ms a step (worst {masking.max():.1f}), drafts {np.median(drafting):.1f} ms, "
        f"{rows.mean():.0f} masks and {tokens.mean():.0f} tokens a step"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--tokenizer", required=True, help="a tokenizer.json")
    parser.add_argument("--batch", type=int, default=256)
    options = parser.parse_args()
    vocabulary = Vocabulary(LLTokenizer(options.tokenizer))
    print(f"A batch of {options.batch} on a vocabulary of {vocabulary.size}")
    for drafts in (False, True):
        print(
            "with drafts:" if drafts else "no drafts:",
            measure(answers(options.suite, vocabulary, drafts), options.batch),
        )


if __name__ == "__main__":
    main()
