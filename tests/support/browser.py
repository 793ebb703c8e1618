"""A real browser for the dashboard's tests, and ways to move its clock and to upset its gateway."""

import signal
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.gateway import Gateway
from tests.support.programs import program

POLL_MS, TIMEOUT_MS = 5_000, 30_000
# Each new window would draw these parts of the browser's own interface, which costs more than most tests.
# The flag replaces Playwright's own, of which PaintHolding matters here.
_UNSEEN = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PaintHolding"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright runs, its event loop keeps other tests from starting theirs."""
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", _UNSEEN])


@pytest.fixture
def page(browser):
    """A tab whose clock runs as usual, and jumps on `page.clock.fast_forward`. `page.errors` lists errors."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page = context.new_page()
    page.clock.install()
    page.errors = []
    page.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    yield page
    context.close()


def ctx(page, gateway, token, agent=None):
    """Sign in, and open the overview or the page of the agent with this id."""
    page.goto(f"{gateway.url}/#token={token}")
    expect(page.get_by_role("region", name="Agents")).to_be_visible()
    if agent:
        page.evaluate("id => { location.hash = `#/agent/${encodeURIComponent(id)}` }", agent)


def poll_until(page, locator):
    """Hurry the page's polling until something is visible."""
    for _ in range(120):
        if locator.first.is_visible():
            return
        # A jump in the middle of a request would count against its time-out.
        if page.evaluate("async () => (await import('/web/rpc.js')).isIdle()"):
            page.clock.fast_forward(POLL_MS)
        page.wait_for_timeout(250)
    expect(locator.first).to_be_visible(timeout=1)


def markup(page):
    """The page's HTML, without the line-break hints that would hide a path or a key from a search."""
    return page.content().replace("<wbr>", "")


def copied(page, button):
    """Press a copy button, and give what it put on the clipboard."""
    page.evaluate("navigator.clipboard.writeText('')")
    button.click()
    expect(page.locator("#toast")).to_contain_text("clipboard")
    return page.evaluate("navigator.clipboard.readText()")


@contextmanager
def frozen(gateway):
    """The gateway takes connections, but answers nothing until the block ends."""
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        gateway.process.send_signal(signal.SIGCONT)


def restarted(gateway, *arguments, **options):
    """A new gateway at the address of one that has stopped."""
    return Gateway(gateway.home, *arguments, port=urlsplit(gateway.url).port, **options)
