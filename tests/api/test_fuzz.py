"""Schemathesis makes requests from the description, fitting and unfitting."""

import asyncio

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.api.rig import CHAT, HELLO, serving
from tests.scripted import ScriptedEngine

EXAMPLES = 15
NEEDED = {"messages", "input", "prompt"}


def fuzz(root, path, mode):
    """A body with every field nearly always has a conflict, so each is also sent with two fields and what it needs."""
    statuses = []
    with httpx.Client(base_url=root, timeout=120) as http:
        operation = schemathesis.openapi.from_dict(http.get("/openapi.json").json())[path]["POST"]

        @seed(1)
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode), st.randoms(use_true_random=False))
        def send(case, random):
            bodies = [case.body] if isinstance(case.body, dict | list | str | int | float) else []
            if isinstance(case.body, dict):
                names = list(case.body)
                for _ in names[:10]:
                    kept = NEEDED.union(random.choices(names, k=2))
                    body = {name: value for name, value in case.body.items() if name in kept}
                    bodies.append(body | HELLO if "messages" in body and random.random() < 0.7 else body)
            for body in bodies:
                reply = http.post(path, json=body)
                statuses.append(reply.status_code)
                assert reply.status_code != 500 and "internal_error" not in reply.text, body
                assert reply.is_success or reply.json()["error"].keys() == {"message", "type", "param", "code"}

        send()
    return statuses


@pytest.mark.parametrize(("mode", "reached"), [(GenerationMode.POSITIVE, 200), (GenerationMode.NEGATIVE, 400)])
@pytest.mark.parametrize("path", [CHAT, "/v1/responses", "/v1/completions"])
async def test_no_request_makes_the_server_fail(path, mode, reached, caplog):
    async with serving(ScriptedEngine("m", "{}"), aliases={"*": "primary"}) as http:
        statuses = await asyncio.to_thread(fuzz, http.base_url, path, mode)
    assert reached in statuses
    assert [record for record in caplog.records if record.exc_info] == []
