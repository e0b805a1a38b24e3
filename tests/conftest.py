"""Fixtures on the real test model, and a browser. Each is built once, and only if a test asks for it."""

import openai
import pytest

from benchmarks import servers
from formwork.engine.settings import ModelSettings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = ModelSettings(model=MODEL, engine="embedded", dtype="float32", device="cpu", kv_cache_gb=0.5)


@pytest.fixture(scope="session")
def checkpoint():
    from formwork.engine.checkpoint import Checkpoint

    return Checkpoint.load(SETTINGS)


@pytest.fixture(scope="session")
def vocabulary(checkpoint):
    return checkpoint.vocabulary


@pytest.fixture(scope="session")
async def engine():
    from formwork.engine.placement import local_engines

    [engine] = local_engines([SETTINGS])
    await engine.start()
    yield engine
    await engine.close()


@pytest.fixture(scope="session")
def server():
    with servers.formwork("--model", MODEL, "--engine", "embedded", "--dtype", "float32") as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with openai.OpenAI(base_url=server.url, api_key="unused", max_retries=0) as client:
        yield client


@pytest.fixture(scope="session")
def wardrobe(checkpoint):
    from tests.families import Wardrobe

    return Wardrobe(checkpoint)


@pytest.fixture(scope="module")
async def browser():
    from playwright.async_api import async_playwright

    from tests.ledger.programs import require

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=require("chromium"))
        yield browser
        await browser.close()
