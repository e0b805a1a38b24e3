"""Decodes requests on a running vLLM."""

import hashlib
import heapq
import itertools
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

from vllm.exceptions import VLLMClientError
from vllm.inputs import tokens_input
from vllm.logprobs import Logprob
from vllm.outputs import RequestOutput
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams
from vllm.v1.engine.async_llm import AsyncLLM

from formwork.engine.decoder import GREEDY_BELOW, DecodeRequest, Score, Update
from formwork.engine.vllm.builds import Build
from formwork.engine.vllm.messages import Receipt, Ticket
from formwork.errors import EngineError, RequestError
from formwork.job import Sampling

MAX_BIASES = 1024  # one more raises an error inside the model runner, which kills it


class VllmDecoder:
    def __init__(self, engine: AsyncLLM, build: Build, drafts: bool) -> None:
        self.engine = engine
        self.drafts = drafts
        self._build = build
        self._ids = itertools.count()

    async def decode(
        self, request: DecodeRequest, script: list[int] | None = None, replica: int | None = None
    ) -> AsyncGenerator[Update]:
        # vLLM takes an empty salt for none, and a digest is never empty.
        prompt = tokens_input(request.prompt, cache_salt=hashlib.sha256(request.guide.tenant.encode()).hexdigest())
        try:
            outputs = self.engine.generate(
                prompt,
                self._params(request, script),
                str(next(self._ids)),
                priority=int(request.background),
                data_parallel_rank=replica,
            )
            async with aclosing(outputs):
                async for output in outputs:
                    yield _update(output, request.logprobs)
        except VLLMClientError as error:
            raise RequestError(str(error)) from error

    def _params(self, request: DecodeRequest, script: list[int] | None) -> Any:
        sampling = request.sampling
        # Drafts depend on other requests, and vLLM draws a sample differently where there is one.
        seeded = sampling.seed is not None and not _is_greedy(sampling)
        drafts = self.drafts and request.guide.drafts and not seeded and self._build.can_draft(sampling)
        return self._build.params(
            **sampling_arguments(sampling),
            max_tokens=request.max_tokens,
            logprobs=request.logprobs,
            ignore_eos=True,  # the guide alone ends an answer
            detokenize=False,
            output_kind=RequestOutputKind.DELTA,
            structured_outputs=StructuredOutputsParams(regex="a"),
            extra_args=Ticket(guide=replace(request.guide, drafts=drafts), script=script).packed(),
        )


def sampling_arguments(sampling: Sampling) -> dict[str, Any]:
    if len(sampling.logit_bias) > MAX_BIASES:
        raise RequestError(f"logit_bias may name at most {MAX_BIASES} tokens.", "logit_bias")
    greedy = _is_greedy(sampling)
    return {
        "temperature": 0.0 if greedy else sampling.temperature,
        "top_p": 1.0 if greedy else sampling.top_p,
        "top_k": max(sampling.top_k, 0),
        "min_p": sampling.min_p,
        "presence_penalty": sampling.presence_penalty,
        "frequency_penalty": sampling.frequency_penalty,
        "repetition_penalty": sampling.repetition_penalty,
        "logit_bias": dict(sampling.logit_bias) or None,
        "seed": None if sampling.seed is None else sampling.seed % 2**63,  # to vLLM, -1 is no seed
    }


def _is_greedy(sampling: Sampling) -> bool:
    return min(sampling.temperature, sampling.top_p) < GREEDY_BELOW


def _update(output: RequestOutput, rivals: int | None) -> Update:
    if not output.kv_transfer_params:
        raise EngineError("vLLM gave an output that the guide has not seen.")
    receipt = Receipt.unpack(output.kv_transfer_params)
    if receipt.failure:
        raise receipt.failure.error()
    update = receipt.update
    if output.finished and not update.finish:
        raise EngineError(f"vLLM ended the answer early, with the reason {output.outputs[0].finish_reason}.")
    usage = replace(update.usage, cached_tokens=output.num_cached_tokens or 0)
    new = output.outputs[0]
    scores = [] if rivals is None else list(map(partial(_score, rivals), new.token_ids, new.logprobs))
    return replace(update, tokens=list(new.token_ids), usage=usage, scores=scores)


def _score(rivals: int, token: int, listed: dict[int, Logprob]) -> Score:
    """vLLM lists the sampled token with the likeliest, and makes up their number with barred ones."""
    allowed = [(rival, entry.logprob) for rival, entry in listed.items() if entry.logprob > -math.inf]
    return Score(listed[token].logprob, heapq.nlargest(rivals, allowed, key=itemgetter(1)))
