"""An answer that goes to the engine in several submissions."""

from dataclasses import replace

from formwork.engine.decoder import DecodeRequest
from formwork.job import Usage


def resumed(request: DecodeRequest, written: list[int]) -> DecodeRequest:
    """The request that goes on from `written`, the whole answer so far."""
    new = written[len(request.guide.written) :]
    seed = request.sampling.seed  # vLLM would draw the same noise again from the first new token on
    return replace(
        request,
        prompt=request.prompt + new,
        sampling=replace(request.sampling, seed=None if seed is None else seed ^ len(new) << 20),
        max_tokens=request.max_tokens - len(new),
        guide=replace(request.guide, written=tuple(written)),
    )


def summed(earlier: Usage, latest: Usage) -> Usage:
    """The prompt is the first submission's: later ones only add the answer's beginning to it."""
    first = earlier if earlier.prompt_tokens else latest
    return replace(
        first,
        completion_tokens=earlier.completion_tokens + latest.completion_tokens,
        forward_passes=earlier.forward_passes + latest.forward_passes,
        drafted_tokens=earlier.drafted_tokens + latest.drafted_tokens,
        accepted_tokens=earlier.accepted_tokens + latest.accepted_tokens,
    )
