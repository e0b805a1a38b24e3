"""The contract of every local engine, on vLLM, and what only vLLM could get wrong."""

import asyncio
import math
from collections import Counter

import pytest
import scipy.stats

from formwork.engine.decoder import DecodeRequest
from formwork.errors import ConstraintError, RequestError
from formwork.guide.spec import GuideSpec
from formwork.job import Sampling
from tests.engine.test_contract import *  # noqa: F403
from tests.engine.test_contract import PEOPLE, answer, person, prose
from tests.vllm.rig import QUICK, exposed_addresses


async def decoded(engine, request):
    updates = [update async for update in engine.process.decode(request)]
    return [token for update in updates for token in update.tokens], updates[-1].usage


async def test_greedy_answers_are_those_of_the_embedded_engine(engine, embedded_engine):
    for job in [*(person(*who) for who in PEOPLE), prose()]:
        ours, theirs = await answer(engine, job), await answer(embedded_engine, job)
        assert (ours.text, ours.finish) == (theirs.text, theirs.finish)
        assert ours.usage.completion_tokens == theirs.usage.completion_tokens


async def test_a_grammar_that_cannot_be_built_fails_alone_with_its_message(engine):
    request = DecodeRequest([1, 2, 3], Sampling(), 8, GuideSpec("start: missing_rule"))
    failed, served = await asyncio.gather(decoded(engine, request), answer(engine, person()), return_exceptions=True)
    assert isinstance(failed, ConstraintError)
    assert "missing_rule" in str(failed)
    assert served.finish == "stop"


async def test_seeded_sampling_gets_no_drafts_and_other_sampling_does(engine):
    await answer(engine, person())
    seeded, unseeded = [await answer(engine, person(sampling=Sampling(0.3, seed=seed))) for seed in (-1, None)]
    assert seeded.usage.drafted_tokens == 0 < unseeded.usage.accepted_tokens


async def test_drafts_leave_the_distribution_as_it_was(engine, vocabulary):
    spec = GuideSpec('start: " the" (" cat" | " dog") "."', tenant="distribution")
    request = DecodeRequest(vocabulary.encode(b"I saw"), Sampling(1.0), 8, spec, logprobs=1)
    answers = [await scored(engine, request) for _ in range(120)]
    assert sum(drafted > 0 for _, _, drafted in answers) > 60
    [(token, count)] = Counter(token for token, _, _ in answers).most_common(1)
    chance = next(math.exp(logprob) for found, logprob, _ in answers if found == token)
    assert chance < 0.9
    assert scipy.stats.binomtest(count, len(answers), chance).pvalue > 1e-5


async def scored(engine, request):
    """The second token, its log probability, and how many tokens were drafted."""
    updates = [update async for update in engine.process.decode(request)]
    tokens = [pair for update in updates for pair in zip(update.tokens, update.scores, strict=True)]
    return tokens[1][0], tokens[1][1].logprob, updates[-1].usage.drafted_tokens


async def test_a_prompt_that_is_cached_up_to_its_last_token_is_still_masked(engine, vocabulary):
    prompt = vocabulary.encode(b" one two three" * 40)[: 2 * QUICK["block_size"] + 1]
    request = DecodeRequest(prompt, Sampling(0), 8, GuideSpec("start: /[A-Z]{3}/"))
    (first, _), (again, usage) = [await decoded(engine, request) for _ in range(2)]
    assert usage.cached_tokens == len(prompt) - 1
    assert first == again


@pytest.mark.parametrize(
    "sampling",
    [
        Sampling(1e-4, top_k=2**31 - 1, seed=-(2**63)),
        Sampling(2, top_p=1e-300, repetition_penalty=0.01),
        Sampling(2, frequency_penalty=2, presence_penalty=-2, repetition_penalty=100),
    ],
)
async def test_sampling_at_the_limits_still_fits_the_schema(engine, sampling):
    assert (await answer(engine, person(sampling=sampling, max_tokens=200))).finish == "stop"


async def test_more_biases_than_vllm_holds_are_refused(engine):
    with pytest.raises(RequestError, match="at most 1024"):
        await answer(engine, prose(sampling=Sampling(logit_bias=dict.fromkeys(range(1025), 1.0))))


def test_nothing_listens_beyond_loopback(engine):
    assert exposed_addresses(engine) == []
