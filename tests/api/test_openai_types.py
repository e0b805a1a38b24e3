"""The wire formats against the types of the official client, which does not itself check what it reads."""

import pytest
from openai.types import Completion, Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsBase as ChatParameters
from openai.types.completion_create_params import CompletionCreateParamsBase as CompletionParameters
from openai.types.responses import Response, ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsBase as ResponseParameters
from pydantic import TypeAdapter

from formwork.api.chat_request import ChatRequest
from formwork.api.completion_request import CompletionRequest
from formwork.api.responses_request import ResponsesRequest
from formwork.errors import EngineError
from formwork.parts import Logprob, Parts
from tests.api.rig import CHAT, HELLO, calling, events_of, function, serving
from tests.scripted import Say, ScriptedEngine

SCORED = Say("Hi", parts=(Parts("Hm.", logprobs=(Logprob(b"Hi", -0.1, (Logprob(b"Ho", -3.0),)),)),))
CUT, BROKEN, CALLED = Say("Hi", end="length"), Say("Hi there", end=EngineError("down")), calling(("f", "{}"))
RESPONSES, TOOLS = "/v1/responses", [{"type": "function", "name": "f"}]
USAGE = {"stream_options": {"include_usage": True}}
FORMAT = {"format": {"type": "json_schema", "name": "n", "schema": {"type": "object"}}}
HOSTED = "access_programs background_options context_management image max_tool_calls moderation prompt storage_routing"
TYPES = {CHAT: (ChatCompletion, ChatCompletionChunk), RESPONSES: (Response, ResponseStreamEvent)}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("route", "body", "reply"),
    [
        (CHAT, HELLO | USAGE | {"logprobs": True, "top_logprobs": 1, "n": 2}, SCORED),
        (CHAT, HELLO | {"tools": [function("f")]}, CALLED),
        (CHAT, HELLO, CUT),
        (RESPONSES, {"input": "Hello", "top_logprobs": 1, "reasoning": {"effort": "low"}}, SCORED),
        (RESPONSES, {"input": "Hello", "tools": TOOLS, "tool_choice": TOOLS[0]}, CALLED),
        (RESPONSES, {"input": "Hello", "text": FORMAT, "metadata": {"a": "b"}}, "{}"),
        (RESPONSES, {"input": "Hello"}, CUT),
    ],
)
async def test_replies_and_events_fit_the_official_types(route, body, reply, stream):
    async with serving(ScriptedEngine("m", reply)) as http:
        response = (await http.post(route, json=body | {"stream": stream})).raise_for_status()
    TypeAdapter(list[TYPES[route][stream]]).validate_python(events_of(response) if stream else [response.json()])


async def test_completions_models_and_a_broken_response_fit_them_too():
    async with serving(ScriptedEngine("m", SCORED, BROKEN)) as http:
        Completion.model_validate((await http.post("/v1/completions", json={"prompt": "Say", "logprobs": 1})).json())
        Model.model_validate((await http.get("/v1/models/m")).json())
        events = events_of(await http.post(RESPONSES, json={"input": "Hello", "stream": True}))
    assert TypeAdapter(list[ResponseStreamEvent]).validate_python(events)[-1].type == "error"


@pytest.mark.parametrize(
    ("official", "ours", "refused"),
    [
        (ChatParameters, ChatRequest, "audio function_call functions moderation web_search_options"),
        (CompletionParameters, CompletionRequest, ""),
        (ResponseParameters, ResponsesRequest, HOSTED),
    ],
)
def test_every_official_parameter_is_taken_or_known_to_be_refused(official, ours, refused):
    assert official.__annotations__.keys() - ours.model_fields.keys() == set(refused.split())
