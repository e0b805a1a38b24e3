"""A server with a ledger and a grammar folder that a test can write to."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from formwork.app.promotion import Promotion
from formwork.app.settings import Settings
from formwork.grammars.registry import Registry
from formwork.ladder.rollout.releases import open_releases
from formwork.ledger import store
from formwork.ledger.database import Database
from formwork.ledger.rows import entry_for
from tests.api.rig import CHAT, serving
from tests.scripted import ScriptedEngine

ADMIN = "the admin's key ✓"
KEYED = {"api_key": ["user-key"], "admin_key": ADMIN}
AS_ADMIN = {"authorization": f"Bearer {ADMIN}".encode()}
MARKUP = "\n</pre></textarea>\"'><script>document.title = 'ran'</script><img src=x><b>粗</b> &amp; {{ 7 * 7 }}"
PAGES = ["", "/failures", "/request?id=r1", "/grammars", "/grammars/ticket", "/playground"]
BILLING = '{"team": "billing"}'


def definition(*teams, **more):
    fields = {"team": {"enum": list(teams)}}
    schema = {"type": "object", "properties": fields, "required": ["team"], "additionalProperties": False}
    return {"instruction": "Choose the team.", "schema": schema, **more}


VERSIONS = {"v1": definition("billing", "delivery"), "v2": definition("billing", "delivery", "legal")}


@dataclass
class Console:
    http: httpx.AsyncClient
    settings: Settings
    folder: Path

    def url(self, path=""):
        return str(self.http.base_url.join(f"/console{path}"))

    def record(self, *events):
        database = Database(self.settings.ledger, self.folder)
        store.append(database.engine, [entry_for(event, keep_prompts=True) for event in events])
        database.engine.dispose()

    def releases(self):
        return open_releases(self.settings.ledger, self.folder)

    def promote(self, version, share=0.1, reason=""):
        with self.releases() as releases:
            Promotion(self.settings, Registry.open(self.settings.grammars), releases, version).make(
                share, (), True, reason
            )

    async def version_served(self, text="Hello"):
        body = {"messages": [{"role": "user", "content": text}], "formwork": {"grammar": "ticket"}}
        return (await self.http.post(CHAT, json=body, headers=AS_ADMIN)).json()["formwork"]["grammar"]

    async def until_serving(self, version):
        async with asyncio.timeout(60):
            while await self.version_served() != version:  # noqa: ASYNC110
                await asyncio.sleep(0.02)


@asynccontextmanager
async def console(folder, *engines, versions=VERSIONS, url=None, **settings):
    (folder / "grammars" / "ticket").mkdir(parents=True, exist_ok=True)
    for label, content in versions.items():
        (folder / "grammars" / "ticket" / f"{label}.yaml").write_text(json.dumps(content, ensure_ascii=False))
    shared = {"grammars": folder / "grammars", "ledger": {"url": url or f"sqlite:///{folder}/ledger.db"}}
    async with serving(*engines or [ScriptedEngine("big", BILLING)], **shared, **settings) as http:
        yield Console(http, Settings(primary={"model": "big"}, data_dir=folder, **shared), folder)
