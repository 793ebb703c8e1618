import re

import pytest
from playwright.sync_api import expect

from gateway.server.auth.local import LocalTokens
from tests.gateway.monitoring.test_live import feature, write_map
from tests.support.browser import markup
from tests.support.claude import Claude
from tests.support.gateway import Gateway
from tests.support.keys import KEY
from tests.support.openclaw import Claw

HOSTILE = "<img src=x onerror=alert(1)>**b**\u202e.md"


@pytest.fixture
def claw(home):
    claw = Claw(home)
    (claw.workspace / "MEMORY.md").unlink()
    claw.write("memory.md", "The real memory.")
    return claw


@pytest.fixture
def gateway(home, claw):
    with Gateway(home) as gateway:
        yield gateway


def open_agent(page, gateway, token, name="main"):
    page.goto(f"{gateway.url}/#token={token}")
    page.get_by_role("link", name=re.compile(f"(^| ){name}")).click()
    return page.get_by_role("region", name="Memory Repair Preview")


def review(card):
    card.get_by_role("checkbox").check()
    card.get_by_role("button", name="Review plan").click()


def execute(card):
    card.get_by_label("I confirm").check()
    card.get_by_role("button", name="Execute repair").click()


def test_an_admin_signs_in_repairs_and_sees_the_finding_go(page, gateway, claw):
    page.goto(gateway.url)
    page.get_by_label("Token").fill(gateway.admin)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="main").press("Enter")
    findings, card = (page.get_by_role("region", name=name) for name in ("Findings", "Memory Repair Preview"))
    expect(findings).to_contain_text("load.shadowed")
    review(card)
    expect(card.get_by_role("button", name="Execute repair")).to_be_disabled()
    execute(card)
    expect(card).to_contain_text("Repaired: 1 target created.")
    expect(page.get_by_role("region", name="Audit trail")).to_contain_text("tester by rpc")
    expect(findings).not_to_contain_text("load.shadowed")
    assert (claw.workspace / "MEMORY.md").read_text() == "The real memory."
    page.get_by_role("button", name="Rebuild wiki").click()
    expect(page.get_by_role("region", name="Memory Wiki")).to_contain_text("Current")
    assert str(claw.home.path) not in markup(page) and page.errors == []


def test_a_read_token_cannot_execute(page, gateway, claw):
    card = open_agent(page, gateway, gateway.read)
    assert "token" not in page.url
    review(card)
    expect(card).to_contain_text("Execution is unavailable")
    expect(page.get_by_role("button", name="Rebuild wiki")).to_be_disabled()
    button = card.get_by_role("button", name="Execute repair")
    expect(button).to_be_disabled()
    button.evaluate("button => { button.disabled = false; button.click(); }")
    expect(card).to_contain_text("needs a token with the scope operator.admin")
    assert not (claw.workspace / "MEMORY.md").exists()


def test_a_stale_preview_says_so_and_reloads(page, gateway, claw):
    card = open_agent(page, gateway, gateway.admin)
    review(card)
    expect(card).to_contain_text("The plan")
    claw.write("memory.md", "Changed since.")
    execute(card)
    expect(card).to_contain_text("The preview was stale")
    assert not (claw.workspace / "MEMORY.md").exists()
    review(card)
    execute(card)
    expect(card).to_contain_text("Repaired")


def test_hostile_names_stay_text_and_no_path_or_command_is_shown(page, gateway, claw, home):
    claw.write(f"memory/{HOSTILE}", KEY)
    write_map(home, feature("<b>door</b>", "import os; print(os.getcwd()); open(os.path.abspath('gone'))"))
    home.run("live", "run")
    page.goto(f"{gateway.url}/#token={gateway.read}")
    expect(page.get_by_role("region", name="Live checks")).to_contain_text("<b>door</b>")
    assert str(home.path.parent) not in markup(page)
    page.get_by_role("link", name="main").click()
    findings = page.get_by_role("region", name="Findings")
    expect(findings).to_contain_text("[path:<img src=x onerror=alert(1)>**b**\\u202e.md]")
    findings.get_by_label("Error").check()
    findings.get_by_role("button", name="Copy: preview the cure").click()
    expect(page.get_by_role("status")).to_contain_text("clipboard")
    assert " fix content.secret/" in page.evaluate("navigator.clipboard.readText()")
    assert page.locator("main img").count() == 0 and page.errors == []
    assert not any(text in markup(page) for text in (str(home.path.parent), "fix content.secret/", KEY))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_lost_part_is_drawn_where_it_falls(page, gateway, claw, home):
    claw.write("MEMORY.md", "A fact.\n" * 4000)
    Claude(home).write("MEMORY.md", "- deploys.md\n" * 250)
    for name, parts in (("main", ["kept", "lost", "kept"]), ("my.app", ["kept", "lost"])):
        open_agent(page, gateway, gateway.read, name)
        bar = page.get_by_role("img", name="never reach the prompt")
        expect(bar.locator("span")).to_have_class(parts)
        page.get_by_role("link", name="All agents").click()


def test_an_expired_token_gets_the_form_and_its_cause(page, shared):
    page.goto(f"{shared.url}/#token={LocalTokens(shared.home.state).issue(['operator.read'], 'late', -5)}")
    expect(page.get_by_role("alert")).to_contain_text("expired")
    expect(open_agent(page, shared, shared.read)).to_be_visible()


def test_the_preview_is_stripped_of_unsafe_keys(page, shared):
    policy = page.goto(shared.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    preview = {"proposals": [{"id": "a", "body": "text", "more": {"command": "x", "transcript": []}}]}
    assert page.evaluate("async p => (await import('/web/rpc.js')).stripped(p)", preview) == {
        "proposals": [{"id": "a", "more": {}}]
    }
