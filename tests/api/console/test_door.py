"""Who gets in."""

import pytest

from formwork.api import console as package
from formwork.api.console import door
from tests.api.console.rig import ADMIN, AS_ADMIN, KEYED, PAGES, console

ROLLBACK = "/console/grammars/ticket/rollback"
OPEN = {"/console/sign-in", "/console/sign-out", "/console/console.css", "/console/console.js", "/console/icon.svg"}


@pytest.mark.parametrize("settings", [KEYED, {"admin_key": ADMIN}])
async def test_every_route_but_the_entrance_needs_the_admin_key(tmp_path, settings):
    guarded = [route for route in package.router.routes if route.path not in OPEN]
    assert len(guarded) == 8
    async with console(tmp_path, **settings) as site:
        for route in guarded:
            for headers in (
                {},
                {"authorization": "Bearer user-key"},
                {"cookie": "formwork_console_8000=9999999999.é".encode()},
            ):
                reply = await site.http.request(*route.methods, route.path.format(name="ticket"), headers=headers)
                assert (reply.status_code, "Sign in" in reply.text) == (401, True), route.path
        assert (await site.http.get("/console", headers=AS_ADMIN)).status_code == 200


async def test_with_api_keys_alone_it_says_which_key_to_set(tmp_path):
    async with console(tmp_path, api_key=["user-key"]) as site:
        looking = await site.http.get("/console", headers={"authorization": "Bearer user-key"})
        for reply in looking, await site.http.post("/console/sign-in", data={"key": "user-key"}):
            assert (reply.status_code, "FORMWORK_ADMIN_KEY" in reply.text) == (403, True)


async def test_a_session_opens_the_page_and_nothing_else(tmp_path):
    async with console(tmp_path, **KEYED) as site:
        assert (await site.http.post("/console/sign-in", data={"key": "user-key"})).status_code == 401
        cookie = (await site.http.post("/console/sign-in", data={"key": ADMIN})).headers["set-cookie"]
        assert {"HttpOnly", "Path=/console", "SameSite=lax"} <= set(cookie.split("; "))
        assert (await site.http.get("/console")).status_code == 200
        assert (await site.http.get("/metrics", headers={"cookie": cookie.partition(";")[0]})).status_code == 401


async def test_a_session_holds_only_unaltered_in_its_time_and_under_the_same_key(tmp_path, monkeypatch):
    async def status(cookie, **settings):
        async with console(tmp_path, **KEYED | settings) as site:
            return (await site.http.get("/console", headers={"cookie": cookie})).status_code

    async with console(tmp_path, **KEYED) as site:
        cookies = []
        for seconds in 3600, -1:
            monkeypatch.setattr(door, "SESSION_SECONDS", seconds)
            reply = await site.http.post("/console/sign-in", data={"key": ADMIN})
            cookies.append(reply.headers["set-cookie"].partition(";")[0])
    fresh, expired = cookies
    assert await status(fresh) == 200
    assert await status(fresh, admin_key="another") == 401
    assert await status(expired) == 401
    assert await status(expired.replace("=", "=9")) == 401


@pytest.mark.parametrize("then", ["//localhost:1/console/", "http://localhost:1/", "/consoles", ""])
async def test_signing_in_leads_nowhere_but_to_the_page(tmp_path, then):
    async with console(tmp_path, **KEYED) as site:
        reply = await site.http.post("/console/sign-in", data={"key": ADMIN, "then": then})
        assert reply.headers["location"] == "/console"


async def test_a_long_sign_in_form_is_refused_unread(tmp_path):
    async with console(tmp_path, **KEYED) as site:
        reply = await site.http.post("/console/sign-in", data={"key": ADMIN, "then": "x" * 20_000})
        assert (reply.status_code, "set-cookie" in reply.headers) == (400, False)


async def test_without_keys_it_is_open_only_as_localhost(tmp_path):
    async with console(tmp_path) as site:
        assert (await site.http.get("/console")).status_code == 200
        for path in PAGES:
            assert (await site.http.get(f"/console{path}", headers={"host": "rebound.test"})).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://app.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1", "sec-fetch-site": "same-site"},
    ],
)
@pytest.mark.parametrize("settings", [{}, KEYED])
async def test_no_other_site_can_read_or_roll_back_even_one_that_may_use_the_api(tmp_path, headers, settings):
    async with console(tmp_path, allowed_origins=["http://app.test"], **settings) as site:
        site.promote("ticket@v2")
        await site.http.post("/console/sign-in", data={"key": ADMIN})
        assert (await site.http.get("/console/failures", headers=headers)).status_code == 403
        assert (await site.http.post(ROLLBACK, data={"version": "v2"}, headers=headers)).status_code == 403
        assert (await site.http.get(ROLLBACK, params={"version": "v2"})).status_code == 405
        assert (await site.http.post(ROLLBACK, data={"version": "v2"})).status_code == 303


async def test_behind_a_proxy_with_tls_the_cookie_is_secure(tmp_path):
    async with console(tmp_path, **KEYED) as site:
        headers = {"origin": "https://llm.test", "sec-fetch-site": "same-origin"}
        reply = await site.http.post("/console/sign-in", data={"key": ADMIN}, headers=headers)
        assert "Secure" in reply.headers["set-cookie"]


async def test_pages_and_errors_are_neither_cached_nor_framed(tmp_path):
    async with console(tmp_path, **KEYED) as site:
        for path, headers in ("", {}), ("", AS_ADMIN), ("?window=x", AS_ADMIN):
            reply = await site.http.get(f"/console{path}", headers=headers)
            policy = reply.headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert reply.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("?window=year", 400, "window"),
        ("?by=output", 400, "by"),
        ("/failures?before=soon", 400, "before"),
        ("/failures?before=0001-01-01T00:00:00%2B14:00", 400, "before"),
        ("/failures?label=NONE", 400, "label"),
        ("/request?id=%00", 400, "id"),
        ("/request?id=none", 404, "no such request"),
        ("/grammars/none", 404, "These are: ticket"),
        ("/grammars/ticket?old=v1&new=v9", 404, "ticket@v1, ticket@v2"),
        ("/playground?grammar=none", 404, "These are: ticket"),
    ],
)
async def test_a_bad_address_gets_a_page_that_names_the_cause(tmp_path, path, status, cause):
    async with console(tmp_path) as site:
        reply = await site.http.get(f"/console{path}")
        assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
        assert cause in reply.text.partition("<main>")[2]
