"""A sequence's part in one pass: the tokens that it feeds, and the choices that it makes."""

import torch
from torch import Tensor

from formwork.engine.decoder import Score
from formwork.engine.embedded.sampler import NO_TOKEN, sample, scores
from formwork.engine.embedded.sequence import Sequence
from formwork.errors import EngineError
from formwork.guide.vocabulary import Mask, sole_token


class Feed:
    """It chooses a token after each prefix of the draft, or none if it is a chunk from the middle of a prompt.

    Where the mask leaves one token, the choice is known before the pass and needs no logits.
    """

    def __init__(self, sequence: Sequence, count: int, masks: Mask | None) -> None:
        self.sequence = sequence
        start = len(sequence.slots)
        self.tokens = sequence.tokens[start : start + count] + sequence.draft
        self._forced: list[int | None] = [None] * (len(sequence.draft) + 1) if count == sequence.unfed else []
        self._masks = masks
        if masks is not None:
            self._forced = [sole_token(mask) for mask in masks]
        self._open = [depth for depth, token in enumerate(self._forced) if token is None]
        self.wanted = [count - 1 + depth for depth in self._open]  # the offsets in `tokens` that need logits

    def sample(self, logits: Tensor) -> Tensor:
        if not self._open:
            return torch.empty(0, dtype=torch.int64)
        masks = None if self._masks is None else self._masks[self._open]
        if (rivals := self.sequence.request.logprobs) is not None:
            self._logprobs, self._rivals = scores(logits, masks, rivals)
        return sample(logits, masks, self.sequence, self._open)

    def choices(self, samples: Tensor) -> list[int]:
        sampled = iter(samples.tolist())
        choices = [next(sampled) if token is None else token for token in self._forced]
        if NO_TOKEN in choices:
            raise EngineError("The model gave no finite score to any allowed token. Try --dtype float32.")
        return choices

    def scores(self, choices: list[int]) -> list[Score]:
        """One for each choice, if the request asks for them. A forced token is certain."""
        if (rivals := self.sequence.request.logprobs) is None:
            return []
        found = [Score(0.0, [(token, 0.0)][:rivals]) for token in choices]
        for row, depth in enumerate(self._open):
            found[depth] = Score(float(self._logprobs[row, choices[depth]]), self._rivals[row])
        return found
