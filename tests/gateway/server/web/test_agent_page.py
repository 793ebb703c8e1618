"""An agent's page: finding things, and commands that run as they were copied."""

import json
import re
import shlex
import shutil
import time

import pytest
from playwright.sync_api import expect

from tests.support.browser import copied, ctx, markup, poll_until
from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway
from tests.support.keys import KEY
from tests.support.openclaw import Claw

FACTS = [f"- Fact {n} was agreed in the weekly review, and is still in force.\n" for n in range(20)]
LONG_NAME = "feedback_deployment_checklist_for_production"
LINES_AS_DRAWN = """element => {
    const lines = {}, range = new Range();
    for (const node of element.childNodes) {
        for (let at = 0; at < node.length; at += 1) {
            range.setStart(node, at);
            range.setEnd(node, at + 1);
            const top = Math.round(range.getBoundingClientRect().top + scrollY);
            lines[top] = (lines[top] ?? "") + node.data[at];
        }
    }
    return Object.values(lines);
}"""


@pytest.fixture
def claw(home):
    return Claw(home)


@pytest.fixture
def gateway(home, claw):
    with Gateway(home) as gateway:
        yield gateway


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def row(page, card, text):
    return region(page, card).locator("li.entry").filter(has_text=text).first


def paste(page, home, within, purpose):
    result = home.shell(copied(page, within.get_by_role("button", name=f"Copy: {purpose}")))
    assert result.returncode == 0, result.stderr
    return result.stdout


def refresh(page):
    page.get_by_role("button", name="Refresh").dispatch_event("click")


def test_findings_can_be_told_apart_filtered_and_all_reached(page, gateway, claw, home):
    for folder in ("acme", "globex"):
        claw.write(f"memory/clients/{folder}/notes.md", f"See [[{folder}-plan]].\n")
    claw.write("MEMORY.md", "".join(f"[a](gone-{n:02}.md)\n" for n in range(70)))
    claw.write("memory/key.md", KEY)
    ctx(page, gateway, gateway.read, "main")
    findings = region(page, "Findings")
    rows, search = findings.locator(".finding"), page.get_by_label("Filter findings")
    search.fill("gone-69 MEMORY.MD")
    expect(rows).to_have_count(1)
    search.fill("notes.md plan")
    expect(rows).to_contain_text(["[path:acme/notes.md]", "[path:globex/notes.md]"])
    label = "async ([all, one]) => (await import('/web/labels.js')).pathLabels(all, '/w')(one)"
    copy = page.evaluate(label, [["/w/a/n.md", "/w/b/n.md"], "/w/a/n.md.0f.recovered"])
    assert copy == "[path:a/n.md.0f.recovered]"
    search.fill("")
    for _ in range(2):
        findings.get_by_role("button", name="Show more of content.link_dead").click()
    expect(rows.filter(has_text="[path:MEMORY.md]")).to_have_count(70)
    findings.get_by_label("Error").check()
    expect(rows).to_contain_text(["content.secret"])
    expect(rows).to_have_count(1)
    findings.get_by_label("Warning").check()
    expect(rows.filter(has_text="MEMORY.md")).to_have_count(70)

    search.fill("MEMORY.md")
    rows.nth(30).get_by_text("What this means").click()
    scrolled = page.evaluate("scrollY")
    claw.write("MEMORY.md", "".join(f"[a](gone-{n:02}.md)\n" for n in range(71)))
    refresh(page)
    expect(rows).to_have_count(71)
    expect(rows.nth(30).locator("details[open] summary")).to_be_focused()
    expect(search).to_have_value("MEMORY.md")
    assert page.evaluate("scrollY") == scrolled > 0
    assert str(home.path) not in markup(page) and page.errors == []

    text = "After /new or /reset, see /srv/me/a.md and /b.md."
    shown = page.evaluate("async text => (await import('/web/format.js')).withoutPaths(text)", text)
    assert shown == "After /new or /reset, see [path:a.md] and [path:b.md]."


def test_each_command_does_what_its_button_says(page, gateway, claw, home):
    name = "memory/Ann's $HOME notes.md"
    note, gone = claw.write(name, "".join(FACTS)), claw.write("memory/gone.md", "The only copy.\n" * 30)
    home.run("snapshot")
    claw.write(name, FACTS[0])
    gone.unlink()
    key = claw.write("memory/key.md", KEY)
    home.run("snapshot")
    ctx(page, gateway, gateway.read, "main")

    change = row(page, "Changes", "Ann's")
    expect(change).to_contain_text("−19Lost lines")
    expect(change).to_contain_text("not reviewed")
    assert f"-{FACTS[5]}" in paste(page, home, row(page, "Findings", "history.shrunk"), "review the change")
    assert f"-{FACTS[5]}" in paste(page, home, change, "diff this change")
    assert "Nothing was changed" in paste(page, home, change, "preview the restore")
    home.shell(copied(page, change.get_by_role("button", name="restore")) + " --yes")
    assert note.read_text() == "".join(FACTS)

    paste(page, home, row(page, "Findings", "history.note_missing"), "create what is missing")
    assert gone.exists()
    secret = row(page, "Findings", "content.secret")
    expect(secret.locator(".advice")).to_be_visible()
    assert "key.md" in paste(page, home, secret, "preview the cure") and key.read_text() == KEY
    paste(page, home, secret, "dismiss")
    refresh(page)
    paste(page, home, secret, "undo the dismissal")
    assert gateway.call("validate")["summary"]["errors"] == 1
    assert page.errors == []


def test_the_rarer_commands_run_too(page, gateway, claw, home):
    odd = claw.write("memory/tab\there.md", "".join(FACTS))
    script = home.write(".claude/save.sh", "#!/bin/sh\necho saved >> MEMORY.md\n", 0o600)
    hook = {"type": "command", "command": str(script)}
    home.write(".claude/settings.json", {"hooks": {"PreCompact": [{"hooks": [hook]}]}})
    home.run("snapshot")
    odd.unlink()
    home.run("snapshot")
    ctx(page, gateway, gateway.read, "main")
    for purpose in ("diff this change", "preview the restore"):
        assert FACTS[5] in paste(page, home, row(page, "Changes", "Removed"), purpose)
    assert FACTS[5] in paste(page, home, row(page, "Findings", "history.note_missing"), "review the change")
    paste(page, home, row(page, "Findings", "history.note_missing"), "keep the change")
    assert "history.note_missing" not in gateway.codes(agentId="main")
    page.evaluate("location.hash = '#/agent/claude-code:user'")
    paste(page, home, region(page, "Findings"), "make the script executable")
    assert script.stat().st_mode & 0o100


def test_a_loss_of_many_files_is_one_row_and_an_accident_is_named(page, gateway, claw, home):
    notes = [claw.write(f"memory/note{number}.md", fact) for number, fact in enumerate(FACTS[:7])]
    home.run("snapshot")
    for note in notes:
        note.unlink()
    home.run("snapshot")
    claw.write("MEMORY.md", "")
    home.run("snapshot")
    ctx(page, gateway, gateway.read, "main")
    expect(row(page, "Changes", "MEMORY.md")).to_contain_text("Accident: wiped")
    many = row(page, "Findings", "history.note_missing")
    expect(many.locator(".tags")).to_have_text("Infohistory.note_missing7 files")
    reviewed = paste(page, home, many, "review the change")
    assert "note6.md" in reviewed and "MEMORY.md" not in reviewed
    paste(page, home, many, "keep the change")
    assert "history.note_missing" not in gateway.codes(agentId="main")


def test_an_agent_that_has_gone_leads_to_its_restoration(page, gateway, home):
    home.write(".hermes/memories/MEMORY.md", "Works in UTC+1.")
    home.run("snapshot")
    shutil.rmtree(home / ".hermes")
    home.run("snapshot")
    ctx(page, gateway, gateway.read, "hermes:default")
    paste(page, home, row(page, "Findings", "history.agent_missing"), "create what is missing")
    expect(region(page, "Sources")).to_have_count(0)
    assert (home / ".hermes/memories/MEMORY.md").read_text() == "Works in UTC+1."


def test_sources_sessions_and_charts_on_a_phone(page, gateway, claw, home):
    claw.configure(agents={"defaults": {"bootstrapTotalMaxChars": 100}})
    claw.write("AGENTS.md", "".join(FACTS))
    claw.write("memory/junk.md", "Zanzibar [[nowhere]]\n")
    claw.write(f"memory/{LONG_NAME}.md", "[[elsewhere]]\n")
    Claude(home).write("MEMORY.md", "".join(f"- fact {n}\n" for n in range(201)))
    home.run("session", "start", "--agent", "main", "--access", "full", "--consent")
    service = home.service()
    for day in (1, 4):
        service.record_pass(service.agent("main"), 1_790_000_000 + day * 86_400)
    (project,) = [agent.id for agent in service.agents() if agent.id.startswith("claude-code:-")]
    (session,) = [each for each in gateway.call("sessions.list")["items"] if each["accessLevel"] == "full"]
    assert "Zanzibar" in str(gateway.call("report.get", sessionId=session["id"]))
    page.set_viewport_size({"width": 320, "height": 700})
    ctx(page, gateway, gateway.admin, "main")

    sources, findings, sessions = (region(page, name) for name in ("Sources", "Findings", "Sessions"))
    expect(sources).to_contain_text("earlier files leave no room")
    assert sources.bounding_box()["y"] < findings.bounding_box()["y"]
    lines = findings.locator("code", has_text=LONG_NAME).first.evaluate(LINES_AS_DRAWN)
    assert len(lines) > 1 and all(line.endswith(("_", " ")) for line in lines[:-1])
    findings.get_by_text("What this means").first.click()
    assert findings.locator("details[open] p").bounding_box()["width"] > 220
    expect(page.get_by_role("img", name="Size of the notes over")).to_be_visible()
    sessions.get_by_text("self requested").click()
    expect(sessions).to_contain_text("[path:junk.md]")
    assert "Zanzibar" not in markup(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    page.evaluate("id => { location.hash = `#/agent/${id}` }", project)
    expect(sources).to_contain_text("Line 201 never reaches the prompt")
    assert page.errors == []


def test_the_demo_offers_no_command_of_a_real_host(page, home):
    with Gateway(home, "--demo") as demo:
        ctx(page, demo, re.search(r"eyJ[\w.-]+", demo.log)[0], "main")
        buttons = row(page, "Findings", "backend.index.dirty").get_by_role("button")
        expect(buttons).to_have_text(["Copy: dismiss"])
        assert "Acme, decision 5" in paste(page, home, row(page, "Changes", "acme/"), "diff this change")


def test_every_edit_has_its_own_diff_and_a_way_back_also_before_a_snapshot(page, gateway, claw, home):
    for count in (1, 2, 3):
        note = claw.write("memory/plan.md", "".join(FACTS[:count]))
        home.run("snapshot")
    claw.write("memory/plan.md", "".join(FACTS[:4]))
    claw.write("MEMORY.md", "")
    ctx(page, gateway, gateway.read)
    expect(page.get_by_role("link", name="main")).to_contain_text("1 accident2 to review")
    assert len(json.loads(home.run("review", "--json").stdout)["items"]) == 2
    assert FACTS[3] in paste(page, home, page, "review all changes")
    page.get_by_label("State").select_option("With accidents")
    page.get_by_role("link", name="main").click()
    changes = region(page, "Changes")
    expect(changes).to_contain_text("2 files await review, 1 with a sign of an accident.")

    newest, _, older, _ = (changes.locator(".change", has_text="plan.md").nth(at) for at in range(4))
    expect(newest).to_contain_text("No snapshot has recorded this yet")
    for change, fact in ((newest, FACTS[3]), (older, FACTS[1])):
        assert re.findall(r"^[-+]- .*\n", paste(page, home, change, "diff this change"), re.M) == [f"+{fact}"]
    assert f"-{FACTS[3]}" in paste(page, home, newest, "preview the restore")
    restore = copied(page, older.get_by_role("button", name="restore"))
    page.get_by_label("Changes to list").select_option("Accidents")
    expect(changes.locator(".change .tags")).to_have_text(["Edited[path:MEMORY.md]Accident: wiped"])
    paste(page, home, changes, "take a snapshot")
    poll_until(page, changes.get_by_text("· not reviewed"))
    expect(changes).not_to_contain_text("snapshot")
    home.run(*shlex.split(restore)[1:], "--yes")
    assert (note.read_text(), (claw.workspace / "MEMORY.md").read_text()) == (FACTS[0], "")


def test_the_cards_hide_no_fault_and_tell_namesakes_apart(page, home):
    claude = Claude(home, "code/team/api")
    for folder in (".claude", "code", "code/team", "code/team/api"):
        home.write(f"{folder}/CLAUDE.md", f"Rules of {folder}.\n")
    for number in range(8):
        home.write(claude.project / f".claude/rules/rule{number}.md", FACTS[number])
        home.write(claude.project / f".claude/skills/skill{number}/SKILL.md", topic(f"skill{number}"))
    home.write(claude.project / ".claude/skills/zebra.md", topic("zebra"))
    service = home.service()
    for day in (1, 2):
        service.record_pass(service.agent(claude.agent), time.time() - (3 - day) * 86_400)
    claude.write("MEMORY.md", "- [Deploys](deploys.md) [[crème]]\n" + "".join(f"- {n}\n" for n in range(201)))
    claude.write("Café.md", topic("cafe", KEY))
    with Gateway(home) as gateway:
        inventory = gateway.call("inventory", agentId=claude.agent)
        summary = gateway.call("validate", agentId=claude.agent)["summary"]
        faults = summary["errors"] + summary["warnings"]
        ctx(page, gateway, gateway.read)
        expect(page.get_by_role("link", name="api")).to_contain_text(f"1 → {faults} in 2 passes")
        page.get_by_role("link", name="api").click()
        expect(page.locator("main header")).to_contain_text(f"about {inventory['tokens']:,} tokens")
        expect(region(page, "Over time")).to_contain_text(f"Errors and warnings: {faults}")
        sources, skills = region(page, "Sources"), region(page, "Skills")
        expect(sources.get_by_text("never reach the prompt")).to_be_visible()
        labels = sources.locator("code", has_text="CLAUDE.md").all_text_contents()
        assert len(set(labels)) == len(labels) == 4 and "[path:api/CLAUDE.md]" in labels
        expect(skills).to_contain_text("8 of 9 skills listed")
        expect(skills.get_by_text("Not listed")).to_be_visible()
        for words in ("cafe key stored", "CAFÉ revoke successor"):
            page.get_by_label("Filter findings").fill(words)
            expect(region(page, "Findings").locator(".finding strong")).to_have_text(["content.secret"])
        page.get_by_label("Filter findings").fill("md-test")
        expect(region(page, "Findings")).to_contain_text("No finding matches.")
        assert page.errors == []


def test_focus_moves_to_what_show_more_has_added(page, gateway, claw, home):
    for number in range(12):
        claw.write(f"memory/note{number}.md", FACTS[number])
    claw.write("MEMORY.md", "".join(f"[a](gone{number}.md)\n" for number in range(12)))
    service = home.service()
    service.snapshot(service.agent("main"))
    for _ in range(6):
        service.start_session(service.agent("main"))
        service.wiki_rebuild(service.agent("main"))
    ctx(page, gateway, gateway.admin, "main")
    for card, shown in (("Changes", 6), ("Audit trail", 5), ("Sessions", 5), ("Findings", 10)):
        region(page, card).get_by_role("button", name=re.compile("Show (more|older)")).press("Enter")
        expect(region(page, card).locator("li[data-key]").nth(shown)).to_be_focused()
