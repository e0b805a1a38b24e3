import pytest


@pytest.fixture
async def page(browser):
    """Afterwards it checks that nothing was asked of another host, no script failed, and the policy blocked nothing."""
    page, asked, complaints = await browser.new_page(), [], []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    yield page
    await page.close()
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "http://localhost:"))] == []
    assert [each for each in complaints if not each.startswith("Failed to load resource")] == []
