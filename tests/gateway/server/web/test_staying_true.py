"""The page follows the disk, and says when it cannot."""

import re

import pytest
from playwright.sync_api import expect

from tests.gateway.monitoring.test_live import feature, write_map
from tests.support.browser import POLL_MS, TIMEOUT_MS, ctx, frozen, poll_until, restarted
from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway
from tests.support.keys import KEY
from tests.support.tyran import Tyran

SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def claude(home):
    return Claude(home)


@pytest.fixture
def gateway(home, claude):
    with Gateway(home) as gateway:
        yield gateway


def heading(page, name):
    return page.get_by_role("heading", name=name)


def open_healthy(page, gateway):
    ctx(page, gateway, gateway.read)
    poll_until(page, heading(page, "All 2 agents are healthy"))


def test_the_overview_and_an_agents_page_follow_the_disk(page, gateway, claude):
    open_healthy(page, gateway)
    search = page.get_by_label("Search agents")
    search.fill("app")
    claude.write("keys.md", topic("keys", KEY))
    poll_until(page, heading(page, "1 of 2 agents needs attention"))
    expect(search).to_be_focused()
    expect(search).to_have_value("app")
    page.locator("a.agent").click()
    findings = page.get_by_role("region", name="Findings")
    expect(findings).to_contain_text("content.secret")
    claude.write("more-keys.md", topic("more", KEY))
    poll_until(page, findings.get_by_text("[path:more-keys.md]").filter(visible=True))
    assert page.errors == []


def test_a_stopped_or_hung_gateway_is_said_and_recovered_from(page, gateway, claude):
    open_healthy(page, gateway)
    trouble = heading(page, "The gateway is not answering")
    with frozen(gateway):
        with page.expect_request("**/rpc"):
            page.get_by_role("button", name="Refresh").click()
        page.clock.fast_forward(TIMEOUT_MS)
        expect(page.get_by_role("alert")).to_contain_text("did not answer in time")
        expect(heading(page, "health is not known")).to_be_visible()
    poll_until(page, heading(page, "All 2 agents are healthy"))
    expect(trouble).to_be_hidden()

    gateway.stop()
    poll_until(page, trouble)
    page.clock.fast_forward("05:00")
    expect(page.locator("#age")).to_have_text("Checked 5 minutes ago")
    caveat = page.locator(".counts").first.evaluate("counts => getComputedStyle(counts, '::before').content")
    assert caveat == '"Last known:"'
    claude.write("keys.md", topic("keys", KEY))
    with restarted(gateway):
        poll_until(page, heading(page, "needs attention"))
        expect(trouble).to_be_hidden()


def test_a_hidden_tab_stops_polling(page, gateway):
    open_healthy(page, gateway)
    page.evaluate(SET_HIDDEN, True)
    page.wait_for_timeout(300)
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.clock.run_for(4 * POLL_MS)
    page.wait_for_timeout(300)
    assert requests == []
    with page.expect_request("**/rpc"):
        page.evaluate(SET_HIDDEN, False)


def test_the_headline_counts_a_failing_live_check(page, gateway, home):
    open_healthy(page, gateway)
    write_map(home, feature("door", "raise SystemExit('shut')"), feature("window"))
    home.run("live", "run")
    poll_until(page, heading(page, "1 live check is failing"))
    page.get_by_text("Evidence").click()
    write_map(home, feature("roof"), feature("door", "raise SystemExit('shut')"))
    home.run("live", "run")
    poll_until(page, page.get_by_text("roof works."))
    expect(page.locator("details code")).to_be_visible()
    expect(page.get_by_text("Evidence")).to_be_focused()


def test_an_agent_whose_only_fault_needs_git_is_not_called_healthy(page, home):
    tyran = Tyran(home)
    tyran.project()
    tyran.commit("MISTAKES.md")
    with Gateway(home) as gateway:
        ctx(page, gateway, gateway.read)
        poll_until(page, heading(page, "1 agent is only partly checked"))
    with restarted(gateway, interval=3600):
        poll_until(page, heading(page, "1 of 1 agent needs attention"))
        page.locator("a.agent").click()
        findings = page.get_by_role("region", name="Findings")
        poll_until(page, findings.get_by_text("As last recorded"))
        expect(findings).to_contain_text("tyran-dir-untracked")
        expect(page.locator("main header .counts")).to_contain_text("1 warning")
        tyran.commit()
        home.run("finding", "list")
        poll_until(page, page.locator("main header").get_by_text("Healthy"))


def test_the_headline_does_not_vouch_for_old_figures(page, gateway):
    def as_if_scans_hung(route):
        answer = route.fetch()
        aged = re.sub(r'("checkedAt": ?")\d{4}', r"\g<1>2020", answer.text())
        route.fulfill(response=answer, body=aged)

    open_healthy(page, gateway)
    page.route("**/rpc", as_if_scans_hung)
    poll_until(page, page.get_by_role("heading", name="Nothing was wrong at the last check"))
    page.unroute_all(behavior="ignoreErrors")
