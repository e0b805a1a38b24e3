import random
from unittest.mock import Mock

import pytest

from formwork.errors import EngineError
from formwork.job import Sampling
from tests.engine.embedded.rig import Rig, request


def random_requests(rng, count):
    stem = rng.randbytes(30)
    return [
        request(
            stem[: rng.randrange(30)] + rng.randbytes(rng.randint(1, 20)),
            rng.randint(1, 30),
            Sampling(temperature=rng.choice([0, 1]), frequency_penalty=rng.choice([0, 1]), seed=rng.randrange(99)),
            rng.choice([None, "(abc|de[0-9]fg)+"]),
            tenant=rng.choice("ab"),
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_full_store_delays_answers_but_never_changes_them(model, seed):
    rng = random.Random(seed)
    requests = random_requests(rng, 12)
    alone = [Rig(model).run(one)[0].tokens for one in requests]
    rig = Rig(model, slots=80)
    for one in requests:
        for added in (one, rng.choice(requests)):
            sequence = rig.add(added)
            rig.step()
        rig.batcher.remove(sequence.id)
    rig.run()
    assert [answer.tokens for answer in rig.answers[::2]] == alone
    [whole_store] = rig.run(request(b"z" * 79, 1))
    assert whole_store.last.finish == "length"


def test_a_prefix_is_shared_within_a_tenant_only(model):
    rig = Rig(model)
    rig.run(request(b"a secret prompt", tenant="a"))
    same, other = rig.run(request(b"a secret guess", tenant="a"), request(b"a secret guess", tenant="b"))
    assert (same.last.usage.cached_tokens, other.last.usage.cached_tokens) == (len("a secret "), 0)


def test_running_requests_share_each_pass(model):
    rig = Rig(model)
    rig.run(*(request([65 + index], 10, regex="[a-z]{10}", drafts=False) for index in range(8)))
    assert rig.steps == 10


def test_a_long_prompt_does_not_hold_up_a_short_one(model):
    long, short = Rig(model).run(request(b"x" * 4000, 1), request(b"hi", 1))
    assert short.ended_at == 1 < long.ended_at == long.last.usage.forward_passes


def test_short_prompts_do_not_starve_a_long_one(model):
    rig = Rig(model, slots=20_000)
    rig.add(request(b"x" * 1000, 1))
    rng = random.Random(0)
    for _ in range(12):
        rig.add(request(rng.randbytes(300), 1))
        rig.step()
    assert rig.answers[0].last.finish == "length"


def test_background_work_waits_for_the_rest(model):
    drill, paid = Rig(model, max_running=1).run(request(b"a", 3, background=True), request(b"b", 3))
    assert paid.ended_at < drill.ended_at


def test_a_forced_document_takes_one_pass_and_no_end_token(model):
    [answer] = Rig(model).run(request(b"hi", regex="all of it forced"))
    assert (bytes(answer.tokens), answer.last.finish) == (b"all of it forced", "stop")
    assert answer.last.usage.forward_passes == 1


@pytest.mark.parametrize(("budget", "finish"), [(4, "length"), (5, "stop")])
def test_a_document_that_ends_on_its_last_token_is_not_cut(model, budget, finish):
    [answer] = Rig(model).run(request(b"hi", budget, regex="[a-z]{5}"))
    assert (len(answer.tokens), answer.last.finish) == (budget, finish)


class Panic(BaseException):
    """As a Rust library raises."""


@pytest.mark.parametrize("error", [ZeroDivisionError, Panic])
@pytest.mark.parametrize("method", ["draft", "queue_mask", "learn"])
def test_a_guide_that_throws_fails_its_own_request_alone(model, method, error):
    rig = Rig(model)
    setattr(rig.add(request(b"one", regex="[a-z]+", drafts=False)).guide, method, Mock(side_effect=error))
    [bystander] = rig.run(request(b"two"))
    assert isinstance(rig.answers[0].last, EngineError)
    assert bystander.tokens == Rig(model).run(request(b"two"))[0].tokens


@pytest.mark.parametrize("bias", [{10**6: 1.0}, {65: float("nan")}])
def test_a_failure_in_sampling_fails_its_own_request_alone(model, bias):
    failed, bystander = Rig(model).run(request(b"one", sampling=Sampling(logit_bias=bias)), request(b"two", 5))
    assert isinstance(failed.last, EngineError)
    assert bystander.last.finish == "length"
