"""The report, in a real browser."""

import asyncio
from dataclasses import replace

import pytest

from formwork.bench.report import publish, write_results
from formwork.bench.versions.page import render_comparison
from formwork.bench.versions.verdict import judge_versions
from formwork.errors import ConstraintError, EngineUnavailableError
from tests.bench.rig import CHATTY, INVALID, RIGHT, case, number_of, run_on, scripted
from tests.bench.versions.rig import TEXT, THRESHOLDS, but, contests, version

MARKUP = "\n</pre><script>document.title = 'ran'</script><img src=x><b>粗</b> &amp; {{ 7 * 7 }} $x$"


@pytest.fixture
async def show(browser, tmp_path):
    """Opens a run's report offline, and afterwards checks that it asked for nothing and raised no complaint."""
    page, heard = await browser.new_page(offline=True), []
    page.on("request", lambda request: heard.append(request.url))
    page.on("console", lambda message: heard.append(message.text))
    url = (tmp_path / "report.html").as_uri()

    async def open_report(run, write=publish):
        await asyncio.to_thread(write, run, tmp_path)
        await page.goto(url)
        return page

    yield open_report
    await page.close()
    assert [each for each in heard if not each.startswith("data:")] == [url]


def mixed(job):
    return RIGHT if job.constraint else [RIGHT, CHATTY, INVALID][number_of(job)]


async def test_the_answer_comes_first_then_charts_then_cases(show):
    page = await show(await run_on(scripted(mixed), 3))
    assert (await page.inner_text("body")).startswith("On 3 cases, guided failed 0% of first attempts against 66.7%")
    titles = ["Failure rates", "Failure shapes", "Where the tokens went", "Accuracy against cost"]
    assert await page.locator("figcaption").all_inner_texts() == titles
    assert await page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * 4
    assert (await page.locator("img").last.bounding_box())["y"] < (await page.locator("#cases").bounding_box())["y"]


async def test_a_case_opens_to_the_arms_side_by_side(show):
    page = await show(await run_on(scripted(mixed), 3))
    await page.check("#differing")
    assert await page.locator(".name:visible").all_inner_texts() == ["c1", "c2"]
    await page.click("text=c1")
    columns = await page.locator(".arm:visible").all()
    assert len({(await column.bounding_box())["y"] for column in columns}) == 1
    texts = [await column.locator("pre").first.inner_text() for column in columns]
    assert texts == [CHATTY, "Sure, it", CHATTY, RIGHT, RIGHT]


async def test_what_users_and_models_write_stays_text(show):
    run = await run_on(scripted(MARKUP), [replace(case(task=MARKUP), id=MARKUP)], arms=("free",))
    page = await show(replace(run, manifest=replace(run.manifest, suite=MARKUP)))
    assert await page.locator(".arm pre").text_content() == MARKUP
    assert await page.locator("script, img[src=x], .case b").count() == 0


async def test_a_sweep_with_gaps_and_no_truth_fits_a_phone(show):
    def patchy(job):
        if job.constraint:
            return ConstraintError("Cannot.") if job.stock_outlines else EngineUnavailableError("Down.")
        return "x" * 400

    page = await show(await run_on(scripted(patchy), [case(expected=None)], examples=(0, 2)))
    await page.set_viewport_size({"width": 390, "height": 800})
    await page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390
    assert await page.locator("img").count() == 6
    assert "accuracy is unknown" in await page.inner_text("h1")
    assert "out of reach" in await page.inner_text(".cautions")


async def test_a_comparison_opens_with_its_verdict_and_shows_what_changed_as_text(show, tmp_path):
    def write(found, folder):
        summary = judge_versions(found, THRESHOLDS)
        write_results(summary, render_comparison(found, summary), folder)

    truth, old = {MARKUP: "right"}, version({MARKUP: TEXT})
    answer = but("v2", "fallback", 6, {MARKUP: MARKUP}, truth)
    page = await show(await contests(tmp_path / "grammars", answer, old, labels=[truth] * 7), write)
    assert (await page.inner_text("body")).startswith("Failed: trip@v2")
    assert await page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * 2
    assert "7 of 7" in await page.inner_text("#floor")
    await page.check("#differing")
    assert await page.locator(".name:visible").all_inner_texts() == [f"c{n}" for n in range(6)]
    await page.click(".name")
    assert await page.locator(".arm:visible").count() == 4
    assert (await page.inner_text(".change")).startswith("On the fallback, worse")
    assert await page.locator("script, img[src=x], .case b").count() == 0
    await page.set_viewport_size({"width": 390, "height": 800})
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390
