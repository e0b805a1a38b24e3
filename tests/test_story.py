"""The walk-through of docs/rollout.md, with its own files, a real model, the real commands and the real server."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import jsonschema_rs
import pytest
import yaml

from benchmarks import servers
from tests.conftest import MODEL

PAGE = (Path(__file__).parents[1] / "docs" / "rollout.md").read_text()
SETTINGS = f"""
model = "{MODEL}"
fallback_model = "{MODEL}"
engine = "embedded"
dtype = "float32"
data_dir = "data"
ladder.drills.share = 0
"""
FOLDER = Path("grammars/intent")
ASKS = ["Will it rain in {}?", "Is it cold in {}?", "Find me sushi in {}.", "Where can I eat in {}?"]
CITIES = ["Paris", "Lima", "Tokyo", "Cairo", "Berlin", "Madrid", "Dublin", "Sydney", "Boston"]


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def patched(text, patch):
    """Each run of changed lines, with the line before it if that is given, is replaced."""
    for hunk in re.findall(r"(?:^ .*\n)?(?:^[-+].*\n)+", patch, re.MULTILINE):
        old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != drop) for drop in "+-")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def grammar(*arguments, exits=(0,)):
    done = subprocess.run([sys.executable, "-m", "formwork", "grammar", *arguments], capture_output=True, text=True)
    print("$ formwork grammar", *arguments, f"\n{done.stdout}{done.stderr}")
    assert done.returncode in exits, done.stdout + done.stderr
    return done.stdout if "--json" in arguments else done.stdout + done.stderr


async def traffic(url, users):
    async def ask(user):
        messages = [{"role": "user", "content": ASKS[user % len(ASKS)].format(CITIES[user % len(CITIES)])}]
        body = {"messages": messages, "temperature": 0, "user": f"user-{user}", "formwork": {"grammar": "intent"}}
        reply = (await http.post("/chat/completions", json=body)).raise_for_status().json()
        assert (reply["choices"][0]["finish_reason"], reply["formwork"]["attempts"]) == ("stop", 1)
        return reply["formwork"]["grammar"]

    async with httpx.AsyncClient(base_url=url, timeout=None) as http:
        return await asyncio.gather(*map(ask, users))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("formwork.toml").write_text(SETTINGS)
    FOLDER.mkdir(parents=True)
    (FOLDER / "v1.yaml").write_text(blocks("yaml")[0])
    (FOLDER / "cases.jsonl").write_text(blocks("jsonl")[0])


def test_a_field_is_added_and_a_version_that_is_valid_but_wrong_is_rolled_back(project):
    v1, (new_field, mended_prompt, tidied_examples) = blocks("yaml")[0], blocks("diff")

    stale = patched(v1, new_field)
    (FOLDER / "v2.yaml").write_text(stale)
    assert re.search("fallback.*city", grammar("lint", "intent@v2", exits=[1]))
    v2 = patched(stale, mended_prompt)
    (FOLDER / "v2.yaml").write_text(v2)
    grammar("lint", "intent@v2")

    difference = json.loads(grammar("diff", "intent@v1", "intent@v2", "--json", exits=[0, 1]))
    fits = [jsonschema_rs.is_valid(yaml.safe_load(text)["schema"], difference["witness"]) for text in (v1, v2)]
    assert (difference["breaking"], fits) == (True, [False, True])

    comparison = json.loads(grammar("compare", "intent@v1", "intent@v2", "--json"))
    assert (comparison["verdict"], comparison["floor"]["new"]["valid"]["holds"]) == ("passed", True)
    for level in "primary", "fallback":
        figures = comparison["levels"][level]["figures"]
        assert (figures["raw_failure_rate"]["cases"], figures["raw_failure_rate"]["value"]) == (4, 0)
        assert figures["tokens_per_case"]["interval"][0] > 0

    assert re.findall("^- (.*?):", grammar("promote", "intent@v2", exits=[1]), re.MULTILINE) == ["diff"]
    grammar("promote", "intent@v2", "--all", "--force")

    (FOLDER / "v3.yaml").write_text(patched(v2, tidied_examples))
    with servers.running(sys.executable, "-m", "formwork", "serve") as server:
        assert set(asyncio.run(traffic(server.url, range(4)))) == {"intent@v2"}
        assert "v3 serves 10%" in grammar("promote", "intent@v3", "--force")
        served = []
        while "auto-rollback" not in server.log.read_text():
            assert len(served) < 600, grammar("status", "intent")
            served += asyncio.run(traffic(server.url, range(len(served), len(served) + 12)))
        had_v3 = [user for user, version in enumerate(served) if version == "intent@v3"]
        assert 0 < len(had_v3) < len(served) / 4
        assert set(asyncio.run(traffic(server.url, had_v3))) == {"intent@v2"}

    ending = json.loads(grammar("status", "intent", "--json"))["releases"][-1]
    assert (ending["action"], ending["stable"], ending["candidate"]) == ("auto-rollback", "v2", None)
    assert "/city is null" in ending["reason"]
