import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("chromium-browser"))


def visiting(browser):
    """Opens a page, and fails in the end if a script of its fails or it asks anything of another host."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def route(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file:")):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    def open_page(url):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(str(url))
        return page

    context.route("**/*", route)
    yield open_page
    context.close()
    assert faults == []


visit = pytest.fixture(visiting, name="visit")
long_visit = pytest.fixture(visiting, name="long_visit", scope="module")
