"""Tool calls, read from tokens that are cut and grouped in any way."""

import json
import random

import pytest

from formwork.engine.decoder import Update
from formwork.guide.factory import GuideFactory
from formwork.job import Toolbox, Usage
from formwork.parts import ToolCall
from formwork.verdict.judge import Judge
from formwork.verdict.tools import CallsJudge
from tests.engine.answers import BELL, TIDE, answer, closed, job, tool
from tests.families import NAMES, Puppet
from tests.guide.test_guide import allowed

TOOLS = (TIDE, BELL, tool("get_all", closed(note={"type": "string"}, tags={"type": "array", "uniqueItems": True})))
BITS = [
    *'{}[]",:\\ \né😀a1',
    '"}',
    "}}",
    '{"name": "',
    "get",
    "_all",
    "ring",
    '", "arguments":',
    '"pier": 3',
    "```json",
]
BODY = '{{"name": "{}", "arguments": {}}}'
# The family, how its marks are tokenised, one call, and what stands before, between and after the calls.
FORMATS = [
    ("hermes", "tokens", f"<tool_call>\n{BODY}\n</tool_call>", "", "\n", ""),
    ("hermes", "spelled", f"<tool_call>\n{BODY}\n</tool_call>", "", "\n", ""),
    ("mistral-list", "tokens", BODY, "[TOOL_CALLS][", ", ", "]"),
    ("mistral", "tokens", "[TOOL_CALLS]{}[ARGS]{}", "", "", ""),
    ("llama", "tokens", BODY.replace("arguments", "parameters"), "", None, ""),
    ("plain", "spelled", BODY, "", "\n", ""),
]


class Stammerer(Puppet):
    """It writes its script in tokens that end anywhere, inside a character too."""

    def __init__(self, script, vocabulary, rng):
        super().__init__(script, vocabulary)
        self._rng = rng

    def tokens_of(self, text):
        tokens = []
        for token in super().tokens_of(text):
            piece = self._vocabulary.pieces[token]
            cut = self._rng.randint(0, len(piece))
            halves = [*self._vocabulary.encode(piece[:cut]), *self._vocabulary.encode(piece[cut:])]
            tokens += halves if piece and self._vocabulary.decode(halves) == piece else [token]
        return tokens

    async def decode(self, request):
        tokens = []
        async for update in super().decode(request):
            tokens += update.tokens
            if update.finish or self._rng.random() < 0.3:
                yield Update(tokens, update.usage, update.finish)
                tokens = []


class Babbler:
    """It writes bits of calls in any order, or else anything that the mask allows."""

    state, context_length = "ready", 8192

    def __init__(self, vocabulary, rng):
        self._guides, self._rng = GuideFactory(vocabulary), rng
        self._bits = [vocabulary.tokenizer.tokenize_bytes(bit.encode()) for bit in (*BITS, *NAMES, "<|im_end|>")]

    async def decode(self, request):
        guide, wanted, finish = self._guides.build(request.guide, request.prompt), [], None
        for count in range(1, request.max_tokens + 1):
            legal = allowed(guide) if guide.constrains else None
            for _ in range(20):
                wanted = wanted or self._rng.choice(self._bits).copy()
                if legal is None or wanted[0] in legal:
                    break
                wanted = []
            token = wanted.pop(0) if wanted else self._rng.choice(legal)
            assert guide.accept(token)
            finish = guide.finish or ("length" if count == request.max_tokens else None)
            yield Update([token], Usage(len(request.prompt), count), finish)
            if finish:
                return


def some_call(rng, bits):
    note = {"note": "".join(rng.choices(bits, k=4)), "tags": [{"a": []}, 1][: rng.randint(0, 2)]}
    name, arguments = rng.choice([("get", {"pier": rng.randint(-5, 500)}), ("ring", {}), ("get_all", note)])
    return name, json.dumps(arguments, ensure_ascii=False, indent=rng.choice([None, 2]))


@pytest.mark.parametrize(("family", "marks", "form", "before", "between", "after"), FORMATS)
async def test_any_split_into_tokens_gives_the_same_calls(
    wardrobe, engine, family, marks, form, before, between, after
):
    rng, dressed = random.Random(0), wardrobe.dress(engine, family, marks)
    for _ in range(25):
        bits = BITS + NAMES * (marks == "spelled")
        calls = [some_call(rng, bits) for _ in range(1 if between is None else rng.randint(1, 3))]
        words = rng.choice(["", "Sí 😀 <tool", "a<"]) if family == "hermes" else ""
        script = words + before + (between or "").join(form.format(*call) for call in calls) + after
        dressed.process = Stammerer(script, dressed._model.vocabulary, rng)
        said = await answer(dressed, job(tools=TOOLS, required=not words and rng.random() < 0.5, max_tokens=2000))
        assert (said.text, said.calls, said.finish) == (words, calls, "stop"), script


@pytest.mark.parametrize(("family", "marks"), [kind[:2] for kind in FORMATS])
async def test_whatever_a_model_writes_its_finished_calls_are_valid(wardrobe, engine, family, marks):
    rng, dressed, checked = random.Random(0), wardrobe.dress(engine, family, marks), 0
    dressed.process = Babbler(dressed._model.vocabulary, rng)
    for _ in range(25):
        ending = {"max_tokens": rng.randint(60, 90), "on_length": rng.choice(["report", "close"])}
        said = await answer(dressed, job(tools=TOOLS, required=rng.random() < 0.6, **ending))
        if said.finish == "stop" and said.calls:
            calls = tuple(ToolCall(*call) for call in said.calls)
            assert CallsJudge(Judge(None), Toolbox(TOOLS)).verdict(calls, repair=False).calls == calls
            checked += 1
    assert checked
