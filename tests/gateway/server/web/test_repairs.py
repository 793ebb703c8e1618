"""The repair, audit trail and wiki cards, in a real browser."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import Actor, Refusal
from tests.gateway.history.test_losses import facts, snapshot
from tests.support.browser import TIMEOUT_MS, copied, ctx, frozen, markup, poll_until, restarted
from tests.support.gateway import Gateway, eventually
from tests.support.home import PROGRAM
from tests.support.openclaw import Claw

ACME, GLOBEX = "memory/acme/notes.md", "memory/globex/notes.md"
IS_UNCOVERED = """element => {
    const { left, top } = element.getBoundingClientRect();
    return document.elementFromPoint(left + 2, top + 2) === element;
}"""


@pytest.fixture
def claw(home):
    """Two notes of one name have gone, one of them with its folder."""
    claw = Claw(home)
    for name in (ACME, GLOBEX, "MEMORY.md"):
        claw.write(name, facts(name))
    home.service().snapshot(home.service().agent("main"))
    (claw.workspace / ACME).unlink()
    (claw.workspace / GLOBEX).unlink()
    (claw.workspace / GLOBEX).parent.rmdir()
    return claw


@pytest.fixture
def gateway(home, claw):
    with Gateway(home) as gateway:
        yield gateway


@pytest.fixture
def card(page, gateway):
    ctx(page, gateway, gateway.admin, "main")
    return region(page, "Memory Repair Preview")


def region(page, name):
    return page.get_by_role("region", name=name)


def button(within, name):
    return within.get_by_role("button", name=name)


def choice(card, name):
    return card.get_by_role("checkbox", name=f"[path:{name}]")


def confirm_plan(card, *names):
    for name in names:
        choice(card, name).check()
    button(card, "Review plan").click()
    card.get_by_label("I confirm").check()
    return button(card, "Execute repair")


def intercept(page, text, handle):
    """Hand the requests that hold this text to `handle`, and let the others through."""
    page.route("**/rpc", lambda route: handle(route) if text in route.request.post_data else route.fallback())


def executions(gateway):
    records = gateway.call("audit.list")["items"]
    return [each["outcome"] for each in records if each["action"] == "repair.execute"]


def run(home, command):
    done = home.shell(command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_repair_is_told_apart_survives_a_reload_and_is_undone(page, card, claw, home):
    execute = confirm_plan(card, "globex/notes.md", "acme/notes.md")
    steps = [
        "Restore [path:acme/notes.md] from its kept copy",
        "Create the folder [path:globex]",
        "Restore [path:globex/notes.md] from its kept copy",
    ]
    expect(card.get_by_role("listitem")).to_have_text(steps)
    execute.click()
    expect(card).to_contain_text("Repaired: 3 targets created.")
    trail = region(page, "Audit trail")
    expect(trail).to_contain_text("[path:globex/notes.md]")
    page.reload()
    expect(card.get_by_role("alert").get_by_role("listitem")).to_have_text(steps)
    expect(trail.get_by_role("listitem")).to_have_count(1)
    undo = copied(page, button(card, "undo"))
    assert undo == copied(page, button(trail, "undo"))
    assert (claw.workspace / GLOBEX).read_text() == facts(GLOBEX)
    run(home, undo)
    assert not (claw.workspace / GLOBEX).parent.exists()
    poll_until(page, card.get_by_text("This repair has been undone."))
    expect(trail).to_contain_text("undone")
    expect(button(page, "Copy: undo this change")).to_have_count(0)
    assert str(home.path) not in markup(page) and page.errors == []


def test_the_result_is_drawn_though_the_gateway_stops_after_answering(page, card, gateway):
    def answer_and_stop(route):
        response = route.fetch()
        gateway.stop()
        route.fulfill(response=response)

    intercept(page, "repair.execute", answer_and_stop)
    confirm_plan(card, "acme/notes.md").click()
    expect(card).to_contain_text("could not be loaded")
    expect(card.get_by_text("Repaired: 1 target created.")).to_be_visible()


def test_a_lost_answer_is_found_out_without_sending_again(page, card, gateway):
    sent = []

    def lose_the_answer(route):
        sent.append(route.fetch())
        gateway.stop()
        route.abort()

    intercept(page, "repair.execute", lose_the_answer)
    confirm_plan(card, "acme/notes.md").click()
    expect(card).to_contain_text("The outcome is unknown.")
    expect(choice(card, "globex/notes.md")).to_be_disabled()
    with restarted(gateway) as again:
        poll_until(page, card.get_by_text("Repaired: 1 target created."))
        expect(choice(card, "acme/notes.md")).to_have_count(0)
        assert executions(again) == ["success", "intent"] and len(sent) == 1


def test_a_request_that_never_arrived_runs_only_when_the_user_sends_it_again(page, card, gateway, claw):
    execute = confirm_plan(card, "acme/notes.md")
    intercept(page, "repair.execute", lambda route: route.abort())
    execute.click()
    expect(card).to_contain_text("The outcome is unknown.")
    page.unroute("**/rpc")
    page.reload()
    expect(card).to_contain_text("no record of this repair")
    choice(card, "globex/notes.md").check()
    assert executions(gateway) == []
    button(card, "Send it again").click()
    expect(card).to_contain_text("Repaired: 1 target created.")
    assert (claw.workspace / ACME).exists() and not (claw.workspace / GLOBEX).exists()


def test_controls_are_locked_while_a_frozen_gateway_holds_the_request(page, card, gateway, claw):
    choice(card, "globex/notes.md").check()
    expect(choice(card, "globex")).to_be_checked()
    choice(card, "globex/notes.md").uncheck()
    expect(choice(card, "globex")).not_to_be_checked()
    choice(card, "acme/notes.md").check()
    live_controls = card.locator("button:enabled, input:enabled")
    with frozen(gateway):
        button(card, "Review plan").click()
        expect(live_controls).to_have_count(0)
    card.get_by_label("I confirm").check()
    with frozen(gateway):
        button(card, "Execute repair").dblclick()
        expect(live_controls).to_have_count(0)
        page.clock.fast_forward(TIMEOUT_MS)
        expect(card).to_contain_text("The outcome is unknown.")
    # The page has hung up, so the gateway drops the repair unless it has begun by the time it notices.
    repaired, again = card.get_by_text("Repaired: 1 target created."), button(card, "Send it again")
    poll_until(page, repaired.or_(again))
    again.evaluate_all("buttons => buttons.forEach(button => button.click())")
    poll_until(page, repaired)
    assert executions(gateway).count("intent") == 1 and not (claw.workspace / GLOBEX).exists()


def test_ticks_that_still_apply_outlast_a_stale_plan_and_a_refresh(page, card, claw):
    execute = confirm_plan(card, "acme/notes.md", "globex/notes.md")
    findings = region(page, "Findings")

    def restore_one_by_hand(route):
        claw.write(ACME, facts(ACME))
        route.fallback()

    expect(findings).to_contain_text("[path:acme/notes.md]")
    intercept(page, "repair.execute", restore_one_by_hand)
    execute.click()
    expect(card).to_contain_text("The preview was stale")
    expect(findings).not_to_contain_text("[path:acme/notes.md]")
    expect(card.get_by_role("checkbox", checked=True)).to_have_count(2)
    (claw.workspace / "MEMORY.md").unlink()
    poll_until(page, choice(card, "MEMORY.md"))
    expect(card.get_by_role("checkbox", checked=True)).to_have_count(2)
    assert not (claw.workspace / GLOBEX).exists()


def test_a_failure_leads_with_its_reason(page, home, claw):
    claw.write("memory/large.md", facts("everything", 12_000))
    snapshot(home)
    (claw.workspace / "memory/large.md").unlink()
    with Gateway(home, command=("sh", "-c", 'ulimit -f 512; exec "$0" "$@"', PROGRAM)) as gateway:
        ctx(page, gateway, gateway.admin, "main")
        card = region(page, "Memory Repair Preview")
        confirm_plan(card, "acme/notes.md", "large.md").click()
        expect(card.get_by_role("alert")).to_have_text(re.compile(r"^large.md could not be created \(EFBIG"))
        expect(card).to_contain_text("[path:acme/notes.md] from its kept copy: removed again")


def test_the_plan_says_which_file_is_empty(page, shared):
    ctx(page, shared, shared.admin, "main")
    card = region(page, "Memory Repair Preview")
    confirm_plan(card, "MEMORY.md")
    expect(card.get_by_role("listitem")).to_have_text(["Create an empty file [path:MEMORY.md]"])


def test_recovered_text_leads_to_the_fix_which_the_trail_can_undo(page, gateway, claw, home):
    claw.write("MEMORY.md", "Nothing here yet.\n")
    ctx(page, gateway, gateway.admin, "main")
    card = region(page, "Memory Repair Preview")
    card.get_by_role("checkbox", name="Save the lost text").check()
    (outcome,) = [row["outcome"] for row in gateway.call("repair.preview")["proposals"] if "outcome" in row]
    confirm_plan(card).click()
    expect(card.get_by_role("alert")).to_contain_text(f"{outcome.replace('`', '')}Left to do")
    preview = copied(page, button(card, "preview the fix"))
    assert "history.shrunk" in run(home, preview) and re.search(r" fix history.shrunk/\w+ --agent", preview)
    run(home, f"{preview} --yes")
    assert facts("MEMORY.md") in (claw.workspace / "MEMORY.md").read_text()
    edit = region(page, "Audit trail").get_by_role("listitem").filter(has_text="Edit by fix")
    poll_until(page, edit.get_by_text("[path:MEMORY.md]"))
    run(home, copied(page, button(edit, "undo")))
    assert (claw.workspace / "MEMORY.md").read_text() == "Nothing here yet.\n"


def test_the_trail_shows_how_many_denials_a_record_counts(page, card, home):
    AuditLog(home.state).append_refusal(Actor("bot", "rpc"), Refusal("wiki.rebuild", "busy", "main"), 1234, 0)
    page.reload()
    expect(region(page, "Audit trail")).to_contain_text("denied 1,234 times")


def test_the_trail_follows_the_wiki_and_both_outlast_a_damaged_log(page, card, gateway, home):
    wiki, trail = region(page, "Memory Wiki"), region(page, "Audit trail")
    expect(wiki).to_contain_text("Not built")
    for _ in range(6):
        gateway.call("wiki.rebuild", agentId="main")
    button(wiki, "Rebuild wiki").click()
    button(trail, "Show more").click()
    expect(trail.get_by_role("listitem")).to_have_count(7)
    expect(button(trail, "Show more")).to_have_count(0)
    printed = run(home, copied(page, button(wiki, "open the wiki")))
    assert Path(re.search(r"/\S+index\.md", printed)[0]).is_file()
    log = home.state / "audit/audit.jsonl"
    log.unlink()
    log.mkdir()
    button(wiki, "Rebuild wiki").click()
    expect(wiki).to_contain_text("The rebuild failed.")
    expect(wiki).to_contain_text("Current")
    expect(trail).to_contain_text("The audit trail could not be loaded.")


def test_a_failed_rebuild_stays_on_show_though_the_wiki_has_gone(page, card, gateway, home):
    wiki = region(page, "Memory Wiki")
    button(wiki, "Rebuild wiki").click()
    expect(wiki).to_contain_text("Current")
    shutil.rmtree(home.state / "wiki")
    (home.state / "wiki").touch()
    button(wiki, "Rebuild wiki").click()
    expect(wiki).to_contain_text("Not built")
    expect(wiki.get_by_text("The rebuild failed.")).to_be_in_viewport()


def test_a_result_stays_in_sight_and_a_partial_undo_names_what_stayed(page, claw, home):
    notes = [claw.write(f"memory/old{number}.md", facts(f"old{number}")) for number in range(12)]
    snapshot(home)
    for note in notes:
        note.unlink()
    page.set_viewport_size({"width": 360, "height": 560})
    with Gateway(home) as gateway:
        ctx(page, gateway, gateway.admin, "main")
        card = region(page, "Memory Repair Preview")
        button(card, "Select all").click()
        expect(card.get_by_role("checkbox", checked=False)).to_have_count(0)
        button(card, "Select none").click()
        expect(card.get_by_role("checkbox", checked=True)).to_have_count(0)
        confirm_plan(card, "acme/notes.md", *(note.name for note in notes[:8])).click()
        headline = card.get_by_text("Repaired: 9 targets created.")
        expect(headline).to_be_visible()
        expect(region(page, "Findings")).not_to_contain_text("acme/notes.md")
        eventually(lambda: headline.evaluate(IS_UNCOVERED))
    poll_until(page, page.get_by_text("The gateway is not answering"))
    eventually(lambda: headline.evaluate(IS_UNCOVERED))

    with restarted(gateway):
        # The second click of a double-click, on a row that has come to lie under the pointer.
        choice(card, "old9.md").dispatch_event("click", {"detail": 2})
        expect(card.get_by_role("checkbox", checked=True)).to_have_count(0)
        undo = shlex.split(copied(page, button(card, "undo")))
        claw.write(ACME, "Written since.\n")
        assert home.run(*undo[undo.index("undo") :]).returncode == 1
        poll_until(page, card.get_by_text("Still there: [path:acme/notes.md]."))
        expect(region(page, "Audit trail").locator(".stayed")).to_have_text("Not undone:[path:acme/notes.md]")
        button(card, "Close").press("Enter")
        expect(card.locator(":focus")).to_have_count(1)
