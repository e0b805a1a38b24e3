"""The page, in a real browser."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from formwork.api.console.failures import PAGE_SIZE
from tests.api.console.rig import ADMIN, BILLING, KEYED, MARKUP, PAGES, VERSIONS, console, definition
from tests.ledger.events import a_day, attempt, outcome
from tests.scripted import ScriptedEngine

expect.set_options(timeout=60_000)


async def rows(page, selector):
    return [" ".join(text.split()) for text in await page.locator(f"{selector} tbody tr").all_inner_texts()]


async def test_signing_in_by_keyboard_leads_to_the_page_that_was_wanted(tmp_path, page):
    async with console(tmp_path, **KEYED) as site:
        await page.goto(site.url("/failures?label=EMPTY"))
        for key, heading in ("wrong", "That is not the admin key."), (ADMIN, "Recent failures"):
            await expect(page.get_by_label("Admin key")).to_be_focused()
            await page.keyboard.type(key)
            await page.keyboard.press("Enter")
            await expect(page.locator("main")).to_contain_text(heading)
        assert (page.url, await page.evaluate("document.cookie")) == (site.url("/failures?label=EMPTY"), "")
        await page.click("text=Sign out")
        await expect(page.locator("h1")).to_have_text("Sign in")


async def test_the_overview_gives_the_ledgers_figures(tmp_path, page):
    async with console(tmp_path) as site:
        site.record(*a_day())
        await page.goto(site.url())
        assert await page.locator(".tile b").all_inner_texts() == ["8", "50%", "33.3%", "16.7%", "333"]
        assert await rows(page, "#levels") == ["primary 4 66.7%", "fallback 1 16.7%", "cache 0 0%", "default 1 16.7%"]
        assert (await rows(page, "#drills"))[:3] == ["Drills 3", "Invalid 1", "Missed an escalation 1"]
        assert await page.locator(".alert:visible b").all_inner_texts() == ["Critical"] * 2 + ["Warning"] * 2
        assert (
            await page.locator("rect").evaluate_all("all => all.reduce((n, r) => n + r.height.baseVal.value, 0)") == 8
        )
        await page.get_by_role("link", name="task").click()
        await expect(page.locator("#groups tbody th")).to_have_text(["b", "a", "none"])


async def test_the_overview_refreshes_and_says_when_it_cannot(tmp_path, page):
    engine = ScriptedEngine("big", BILLING)
    await page.clock.install()
    async with console(tmp_path, engine) as site:
        await page.goto(site.url())
        await expect(page.locator("#live")).to_contain_text("No requests in the last hour")
        site.record(outcome(attempt()))
        engine.state = "failed"
        await page.clock.fast_forward(5000)
        await expect(page.locator("#alerts")).to_contain_text("big is down")
        assert await page.locator(".tile b").first.inner_text() == "1"
        assert await page.locator("#stale").is_hidden()
    await page.clock.fast_forward("30:00")
    await expect(page.locator("#stale")).to_be_visible()


async def test_without_its_database_the_page_says_so_and_shows_the_rest(tmp_path, page):
    (tmp_path / "file").touch()
    async with console(tmp_path, url=f"sqlite:///{tmp_path}/file/ledger.db") as site:
        for path, rest in ("", "big is ready"), ("/grammars", "v1, v2"), ("/grammars/ticket", "From v1 to v2"):
            await page.goto(site.url(path))
            await expect(page.locator(".critical:visible")).to_contain_text("ledger.db")
            await expect(page.locator("main")).to_contain_text(rest)
        assert (await page.goto(site.url("/failures"))).status == 503


async def test_failures_come_newest_first_page_by_page_with_their_raw_output(tmp_path, page):
    now, count = datetime.now(UTC), PAGE_SIZE + 2
    failures = [attempt("INVALID_JSON", text=f"{{{n}", started=now - timedelta(seconds=n)) for n in range(count)]
    async with console(tmp_path) as site:
        site.record(*(outcome(each, attempt(), id=f"r{n}") for n, each in enumerate(failures)))
        site.record(outcome(attempt("EMPTY", text="secret"), store=False))
        await page.goto(site.url("/failures"))
        await expect(page.locator(".attempt").first).to_contain_text("No text was kept")
        await page.goto(site.url("/failures?label=INVALID_JSON"))
        outputs = await page.locator("pre").all_inner_texts()
        await page.click("text=Older failures")
        await expect(page.locator("pre")).to_have_count(2)
        assert outputs + await page.locator("pre").all_inner_texts() == [each.text for each in failures]
        await page.click(f"text=r{count - 1}")
        await expect(page.locator("pre")).to_have_text(["Where is the Louvre?", failures[-1].text, attempt().text])


async def test_the_diff_shows_its_witness_and_the_other_direction(tmp_path, page):
    async with console(tmp_path) as site:
        await page.goto(site.url("/grammars/ticket"))
        await expect(page.locator("#diff .chip")).to_have_text(["can break", "is safe"])
        await expect(page.locator("#diff pre")).to_have_text('{ "team": "legal" }')
        await page.select_option("[name=old]", "v2")
        await page.select_option("[name=new]", "v1")
        await page.click("text=Show the diff")
        await expect(page.locator("#diff .chip")).to_have_text(["is safe", "can break"])


async def test_the_button_rolls_back_at_once_and_a_stale_page_withdraws_nothing_more(tmp_path, page):
    async with console(tmp_path, versions=VERSIONS | {"v3": definition("billing")}) as site:
        site.promote("ticket@v2", share=1)
        site.promote("ticket@v3", share=1)
        await site.until_serving("ticket@v3")
        await page.goto(site.url("/grammars/ticket"))
        await page.get_by_role("button", name="Roll back to v2").press("Enter")
        await expect(page.locator("#rollout")).to_contain_text("v2 gets all the traffic")
        assert await site.version_served() == "ticket@v2"
        assert (await rows(page, "#history"))[0].endswith("rollback v2 From the operator's page")
        again = await site.http.post("/console/grammars/ticket/rollback", data={"version": "v3"})
        assert (again.status_code, await site.version_served()) == (400, "ticket@v2")


async def test_a_rollback_by_itself_raises_an_alert_that_leads_to_its_evidence(tmp_path, page):
    engine = ScriptedEngine("big", lambda job: '{"team": "delivery"}' if "legal" in job.constraint.source else BILLING)
    async with console(tmp_path, engine) as site:
        site.promote("ticket@v2", share=0.5)
        for number in range(1000):
            await site.version_served(f"Message {number}")
            if number % 20 == 0 and "by itself" in (await site.http.get("/console")).text:
                break
        await page.goto(site.url())
        await page.click("text=Look into it")
        await expect(page.locator("#rollout [role=status]")).to_contain_text("Rolled back by itself")
        assert '/team = "delivery" 0% 100% enough' in await rows(page, "#rollout")
        assert await page.locator(".danger").count() == 0


async def test_a_form_on_another_origin_rolls_nothing_back(tmp_path, page):
    async with console(tmp_path) as site:
        site.promote("ticket@v2")
        await page.goto(str(site.http.base_url.join("/health")).replace("127.0.0.1", "localhost"))
        form = (
            f'<form method="post" action="{site.url("/grammars/ticket/rollback")}"><button name="version" value="v2">'
        )
        await page.evaluate(
            "form => { document.body.innerHTML = form; document.querySelector('button').click() }", form
        )
        await expect(page.locator("main")).to_contain_text("no requests from other sites")
        with site.releases() as releases:
            assert releases.current()["ticket"].candidate == "v2"


async def test_the_playground_puts_both_answers_side_by_side_with_their_cost(tmp_path, page):
    engine = ScriptedEngine("big", BILLING, f"Sure! {BILLING}", BILLING)
    async with console(tmp_path, engine) as site:
        await page.goto(site.url("/playground"))
        await page.select_option("[name=grammar]", "ticket@v1")
        assert await page.locator("[name=source]").is_hidden()
        await page.fill("[name=temperature]", "1")
        await page.check("[name=retry]")
        await page.click("text=Run both")
        await expect(page.locator(".side pre")).to_have_text([BILLING, f"Sure! {BILLING}", BILLING])
        await page.wait_for_load_state()
        guided, free = await page.locator(".side").all()
        assert (await guided.bounding_box())["y"] == (await free.bounding_box())["y"]
        assert (await guided.locator("dd").all_inner_texts())[:4] == ["10", "5", "0", "5"]
        assert (await free.locator("dd").all_inner_texts())[:4] == ["20", "12", "17", "12"]
        await expect(free.locator(".chip")).to_have_text(["valid", "NON_JSON_TEXT, prose before", "OK"])


@pytest.mark.parametrize("text", [MARKUP, "x" * 120])
async def test_what_others_write_stays_text_and_fits_a_phone(tmp_path, page, text):
    versions = {"v1": definition("a", description=text), "v2": definition(text, instruction=text)}
    failed = replace(attempt("INVALID_JSON"), text=text, detail=text, model=text)
    await page.set_viewport_size({"width": 360, "height": 740})

    async def check():
        await page.wait_for_load_state()  # the text can be there before its styles
        assert text.strip() in await page.locator("main").text_content(), page.url
        assert await page.locator("main :is(script, img), main b:text-is('粗')").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    async with console(tmp_path, ScriptedEngine(text, text), versions=versions) as site:
        site.record(outcome(failed, content=text, task=text))
        site.promote("ticket@v2", reason=text)
        for path in PAGES:
            await page.goto(site.url(path))
            await check()
        await page.fill("[name=prompt]", text)
        await page.click("text=Run both")
        await expect(page.locator(".side")).to_have_count(2)
        await check()
        assert await page.input_value("[name=prompt]") == await page.locator("pre").first.text_content() == text
