"""Continuous batching. A step is: schedule, draft, run, sample."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from formwork.engine.decoder import Score
from formwork.engine.embedded.feed import Feed
from formwork.engine.embedded.runner import Runner
from formwork.engine.embedded.scheduler import Scheduler
from formwork.engine.embedded.sequence import Sequence
from formwork.engine.process.link import Progress, reportable
from formwork.guide.batch import Walk, fill_masks
from formwork.guide.drafts.budget import MAX_DRAFT, draft_threshold

# Prompt tokens in one pass: enough to fill the processor, and few enough that running answers keep moving.
PREFILL_CHUNK = {"cpu": 256, "cuda": 2048}


class Batcher:
    def __init__(self, runner: Runner, max_running: int) -> None:
        self._runner = runner
        self._scheduler = Scheduler(runner.slot_count, max_running, PREFILL_CHUNK[runner.device.type])
        self._sequences: dict[int, Sequence] = {}
        self._progress: Progress = {}

    @property
    def busy(self) -> bool:
        return bool(self._sequences)

    def add(self, sequence: Sequence) -> None:
        self._sequences[sequence.id] = sequence
        self._scheduler.add(sequence)

    def remove(self, request_id: int) -> None:
        if sequence := self._sequences.pop(request_id, None):
            self._scheduler.remove(sequence)

    @torch.inference_mode()
    def step(self) -> Progress:
        self._progress = {}
        if feeds := self._schedule():
            with self._failing(*(feed.sequence for feed in feeds)):
                self._run(feeds)
        return self._progress

    def _schedule(self) -> list[Feed]:
        plan = self._scheduler.plan()
        walks = self._draft([sequence for sequence, count in plan if count == sequence.unfed], len(plan))
        masks = dict(zip(walks, fill_masks(list(walks.values())), strict=True))
        feeds = []
        for sequence, count in plan:
            if sequence.id in self._sequences:
                with self._failing(sequence):
                    if sequence in walks and (error := walks[sequence].error):
                        raise error
                    feeds.append(Feed(sequence, count, masks.get(sequence)))
                    self._scheduler.make_room(sequence, len(feeds[-1].tokens))
        return feeds

    def _draft(self, choosing: list[Sequence], running: int) -> dict[Sequence, Walk]:
        """Give each a draft, and return the walks of those that need masks."""
        spare_slots = self._scheduler.spare_slots
        threshold = draft_threshold(running, self._runner.device.type)
        walks = {}
        for sequence in choosing:
            with self._failing(sequence):
                sequence.draft = sequence.guide.draft(min(MAX_DRAFT, sequence.room - 1, spare_slots), threshold)
                spare_slots -= len(sequence.draft)
                if sequence.guide.constrains:
                    walks[sequence] = Walk(sequence.guide, sequence.draft)
        return walks

    def _run(self, feeds: list[Feed]) -> None:
        sampled = []
        # All sampling is queued on the device before the first result is read back.
        for feed, logits in zip(feeds, self._runner.run(feeds), strict=True):
            with self._failing(feed.sequence):
                sampled.append((feed, feed.sample(logits)))
        for feed, samples in sampled:
            with self._failing(feed.sequence):
                choices = feed.choices(samples)
                self._advance(feed.sequence, choices, feed.scores(choices))

    def _advance(self, sequence: Sequence, choices: list[int], scores: list[Score]) -> None:
        update = self._progress[sequence.id] = sequence.advance(choices, scores)
        self._scheduler.settle(sequence)
        if update.finish:
            self.remove(sequence.id)

    @contextmanager
    def _failing(self, *sequences: Sequence) -> Iterator[None]:
        """An error inside ends these sequences, and no others."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a Rust library is no `Exception`
            for sequence in sequences:
                self._progress[sequence.id] = reportable(error)
                self.remove(sequence.id)
