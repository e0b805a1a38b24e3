"""A grammar in three versions, and servers on one ledger that answer with scripted engines."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, closing

from typer.testing import CliRunner

from formwork.cli import app
from formwork.constraint import Constraint
from formwork.ladder.rollout.plan import plan_for
from formwork.ladder.rollout.release import adopted
from formwork.ladder.rollout.releases import Releases
from formwork.ladder.rollout.rollouts import Rollouts
from tests.api.rig import CHAT, serving
from tests.scripted import ScriptedEngine

TEAMS = ["billing", "delivery", "technical"]


def schema(required=("team", "order"), **changed):
    properties = {"team": {"enum": TEAMS}, "order": {"type": ["string", "null"], "maxLength": 8}} | changed
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


TICKET = Constraint.from_schema(schema())
PLAN = plan_for(TICKET, TICKET)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def store_of(site):
    site.database.create()
    return Releases(site.database)


def start_trial(site, share=0.5):
    first, store = adopted("ticket", "v1"), store_of(site)
    trial = first.promoted("v2", share, PLAN, forced=False, reason="")
    assert store.add(first)
    assert store.add(trial)
    return trial


def rollouts_on(site, ledger=None):
    return closing(Rollouts(ledger or site.open(), site.folder))


def routes_well(job):
    number = int(job.grounding.split()[-1])
    return json.dumps({"team": TEAMS[number % 3], "order": None if number % 10 == 0 else "A-1"})


def only_on_v2(reply):
    return lambda job: reply if "Second" in job.messages[0].content else routes_well(job)


class Shop:
    """A folder of grammars and a settings file, with the commands and servers that use them."""

    def __init__(self, site, folder):
        self.site = site
        self.grammars = folder / "grammars"
        self.config = folder / "formwork.toml"
        (self.grammars / "ticket").mkdir(parents=True)
        lines = ['model = "big"', f'data_dir = "{site.folder}"', f'grammars = "{self.grammars}"']
        self.config.write_text("\n".join(lines + ([f'ledger.url = "{site.url}"'] if site.url else [])))
        self.write("v1", "First")
        self.write("v2", "Second")

    def write(self, label, instruction, **more):
        example = {"input": "Order A-1 is late", "output": {"team": "delivery", "order": "A-1"}}
        definition = {"instruction": instruction, "schema": schema(), "examples": [example]} | more
        (self.grammars / "ticket" / f"{label}.yaml").write_text(json.dumps(definition))

    def run(self, *arguments):
        return CliRunner().invoke(app, ["grammar", *arguments, "--config", str(self.config)], catch_exceptions=False)

    async def command(self, *arguments):
        return await asyncio.to_thread(self.run, *arguments)

    def status(self):
        return json.loads(self.run("status", "ticket", "--json").stdout)

    @asynccontextmanager
    async def server(self, reply=routes_well, fallback=routes_well, **settings):
        url = self.site.url or f"sqlite:///{self.site.database.file}"
        engines = ScriptedEngine("big", reply), ScriptedEngine("small", fallback)
        async with serving(*engines, grammars=self.grammars, ledger={"url": url}, **settings) as http:
            yield http


async def send(http, number, grammar="ticket", headers=None, **body):
    messages = [{"role": "user", "content": f"Ticket {number}"}]
    response = await http.post(
        CHAT, json={"messages": messages, "formwork": {"grammar": grammar}, **body}, headers=headers
    )
    return response.json()


async def versions_for(http, numbers, **body):
    return [(await send(http, number, **body))["formwork"]["grammar"].partition("@")[2] for number in numbers]
