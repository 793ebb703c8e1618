"""Finding an agent among many, and signing in."""

import shutil

import pytest
from playwright.sync_api import expect

from gateway.server.auth.local import LocalTokens
from tests.support.browser import copied, ctx, poll_until, restarted
from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway
from tests.support.keys import KEY


def test_search_order_and_filter_are_kept_by_back(page, home):
    projects = [Claude(home, f"code/app{number}") for number in range(30)]
    projects[7].write("keys.md", topic("keys", KEY))
    with Gateway(home) as gateway:
        requests = []
        page.on("request", lambda request: requests.append(request.post_data_json))
        ctx(page, gateway, gateway.read)
        poll_until(page, page.get_by_role("heading", name="1 of 31 agents needs attention"))
        expect(page.get_by_role("progressbar")).to_be_hidden()
        methods = {request["method"] for request in requests if request}
        assert methods == {"doctor.memory.overview", "doctor.memory.live.status"}
        names = page.locator("a.agent strong")
        expect(names.first).to_contain_text("app7")
        page.get_by_label("Order").select_option("By name")
        expect(names.nth(2)).to_contain_text("app2")
        page.get_by_label("State").select_option("Healthy")
        expect(names).to_have_count(30)
        page.get_by_label("Search agents").fill("APP29 claude")
        expect(names).to_have_count(1)
        page.get_by_label("Search agents").fill("app")

        link = page.get_by_role("link", name="app25")
        link.scroll_into_view_if_needed()
        top = page.evaluate("scrollY")
        link.click()
        expect(page.get_by_role("region", name="Findings")).to_be_visible()
        page.go_back()
        expect(link).to_be_focused()
        expect(names).to_have_count(29)
        assert page.evaluate("scrollY") == top > 0

        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= 320 and page.errors == []


def test_projects_are_found_by_their_names_and_told_apart_on_a_phone(page, home):
    projects = [Claude(home, name) for name in ("work/api", "hobby/api", "work/café")]
    home.write(".claude.json", {"projects": {str(each.project): {} for each in projects}})
    page.set_viewport_size({"width": 320, "height": 640})
    with Gateway(home) as gateway:
        ctx(page, gateway, gateway.read)
        names, search = page.locator("a.agent strong"), page.get_by_label("Search agents")
        found = {
            "home": [],
            "cafe": ["café"],
            projects[1].agent: ["hobby/api"],
            "api": ["hobby/api", "work/api"],
        }
        page.get_by_label("Order").select_option("By name")
        for query, expected in found.items():
            search.fill(query)
            expect(names).to_have_text(expected)
        names.last.click()
        expect(page.get_by_role("heading", level=1)).to_have_text("work/api")


def test_an_agent_that_has_gone_says_so(page, home):
    claude = Claude(home)
    service = home.service()
    agent = service.agent(claude.agent)
    service.snapshot(agent)
    with Gateway(home) as gateway:
        ctx(page, gateway, gateway.read, agent.id)
        expect(page.get_by_role("region", name="Findings")).to_be_visible()
        shutil.rmtree(claude.memory.parent)
        poll_until(page, page.get_by_text("This agent has gone"))
        page.get_by_role("link", name="All agents").click()
        expect(page.locator("a.agent").first).to_contain_text("Gone")


@pytest.mark.parametrize("address", ["nobody", "%E0%A4%A"])
def test_an_unknown_agent_gets_a_way_back(page, shared, address):
    ctx(page, shared, shared.read)
    page.goto(f"{shared.url}/#/agent/{address}")
    expect(page.get_by_role("heading", name="There is no such agent")).to_be_visible()
    page.get_by_role("link", name="All agents").click()
    expect(page.get_by_role("region", name="Agents")).to_be_visible()


def test_the_form_takes_a_link_and_only_a_valid_link_replaces_the_user(page, shared):
    page.goto(f"{shared.url}/#/agent/main")
    page.get_by_label("Token").fill(f"Dashboard: {shared.url}/#token={shared.read} ")
    page.keyboard.press("Enter")
    findings = page.get_by_role("region", name="Findings")
    expect(findings).to_be_visible()
    expired = LocalTokens(shared.home.state).issue(["operator.admin"], "late", -5)
    page.goto(f"{shared.url}/#token={expired}")
    expect(page.locator("#link-notice")).to_contain_text("expired")
    expect(findings).to_be_visible()
    expect(page.locator("#account")).to_contain_text("Read only")
    assert page.url.endswith("#/agent/main")
    page.goto(f"{shared.url}/#token={shared.admin}")
    expect(page.locator("#account")).to_contain_text("Admin")
    expect(page.locator("#link-notice")).to_be_empty()


def test_the_sign_in_hint_runs_as_pasted_also_after_a_restart(page, home, scratch):
    Claude(home)
    flags = "--state-dir", str(scratch / "other state")
    with Gateway(home, *flags) as gateway:
        page.goto(gateway.url)
        outdated = page.locator("form code").inner_text()
    with restarted(gateway, *flags):
        poll_until(page, page.locator("form code").filter(has_not_text=outdated))
        hint = page.locator("form code").inner_text()
        assert copied(page, page.get_by_role("button", name="Copy command")) == hint
        assert str(scratch) not in hint
        page.get_by_label("Token").fill(home.shell(hint, PATH="/usr/bin:/bin").stdout)
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="Agents")).to_be_visible()
