"""`undo`, and the keeps that `fix` and `finding verdict` make, through the real command."""

import json
import re

import pytest

from tests.gateway.cli.test_fix import JUNK
from tests.gateway.cli.test_review import (
    A,
    B,
    changed,
    cleared_out,
    deleted_with_its_row,
    names,
    open_findings,
    undo,
)
from tests.memory_doctor.cures.test_losses import snapshot
from tests.support.claude import Claude, topic
from tests.support.cures import files_under
from tests.support.home import tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.terminal import Terminal

KEEP = "[y/N/k]: "


def listed(home):
    return {
        each["finding"]["id"] for each in json.loads(home.run("finding", "list", "--json").stdout)["items"]
    }


def test_it_shows_first_and_takes_back_a_whole_fix_of_several_agents_and_then_the_one_before(home):
    agents = [Claude(home, "code/shop"), Claude(home, "code/blog")]
    for each in agents:
        each.write("deploys.md", f"{topic('deploy-days')}{JUNK}Deploy with {KEY}\u202e\n")
    original = files_under(home.path)
    home.run("fix", "content.junk", "--yes")
    between = files_under(home.path)
    home.run("fix", "content.invisible", "--yes")
    state = tree_state(home.path.parent)
    preview, planned = home.run("undo"), json.loads(home.run("undo", "--json").stdout)
    assert "+Deploy with" in preview.stdout and KEY not in preview.stdout and preview.returncode == 0
    assert (planned["status"], len(planned["executions"]), tree_state(home.path.parent)) == (
        "preview",
        2,
        state,
    )
    result = json.loads(home.run("undo", "--yes", "--json").stdout)
    assert (result["status"], len(result["restored"]), files_under(home.path)) == ("completed", 2, between)
    with Terminal(home, "undo") as terminal:
        assert "+<|im_end|>" in terminal.answer("y\n", "[y/N]: ")
        terminal.end()
    assert files_under(home.path) == original != between


def test_an_edit_that_the_agent_has_built_on_stays_and_the_way_past_it_is_named(home):
    claw = Claw(home)
    first, second = changed(claw, "memory/a.md", A), changed(claw, "memory/b.md", B)
    for path in (first, second):
        path.write_text("")
        home.run("review", path, "--revert")
    second.write_text("Newer.\n")
    done = home.run("undo", "--yes")
    assert (done.returncode, second.read_text(), first.read_text()) == (1, "Newer.\n", A)
    assert home.service().audit().items[0].stayed == [str(second)]
    assert home.shell(done.stdout.splitlines()[-1][2:] + " --yes").returncode == 0
    assert first.read_text() == ""


def test_undoing_a_repair_that_wrote_an_index_is_no_loss(home):
    claude = Claude(home)
    (claude.memory / "MEMORY.md").unlink()
    snapshot(home)
    printed = home.run("repair", "execute", "--all", "--yes", "--agent", claude.agent).stdout
    assert home.shell(re.search("To undo it: (memory-doctor undo .*)", printed)[1]).returncode == 0
    assert not (claude.memory / "MEMORY.md").exists() and not open_findings(claude)


@pytest.mark.parametrize("verb", [("undo",), ("repair", "rollback")])
def test_a_dismissed_loss_is_audited_and_is_open_again_after_an_undo(home, verb):
    claw = Claw(home)
    changed(claw, "memory/a.md", A + B, A)
    (loss,) = open_findings(claw)
    done = home.run("finding", "verdict", loss, "dismissed")
    execution_id = re.search(r"memory-doctor undo (\S+) --yes", done.stderr)[1]
    record = json.loads(home.run("audit", "list", "--json").stdout)["items"][0]
    assert (record["action"], record["outcome"], record["executionId"]) == ("keep", "success", execution_id)
    assert loss not in listed(home)
    for status in ("completed", "not-needed"):
        assert json.loads(home.run(*verb, execution_id, "--yes", "--json").stdout)["status"] == status
        assert loss in listed(home)


def test_a_keep_whose_earlier_text_was_erased_says_so_and_makes_no_file_look_new(home):
    claw = Claw(home)
    path = changed(claw, "memory/a.md", A + B, A)
    home.run("review", "--keep")
    home.run("forget", path, "--yes")
    snapshot(home)
    home.run("review", "--keep")
    earlier = json.loads(home.run("audit", "list", "--json").stdout)["items"][-1]["executionId"]
    assert "no longer kept" in home.run("undo", earlier, "--yes").stdout
    assert not names(home)


def test_fix_keeps_a_loss_on_request_and_one_undo_takes_back_the_run(home):
    claude, change, _ = deleted_with_its_row(home)
    snapshot(home)
    change()
    junk = claude.write("deploys.md", topic("deploy-days") + JUNK)
    before = open_findings(claude)
    with Terminal(home, "fix", "history.note_missing", "history.lines_lost", "content.junk") as terminal:
        terminal.answer("k\n", KEEP)
        terminal.answer("y\n", "[y/N]: ")
        assert "Kept 2 changed files" in terminal.end()
    assert not open_findings(claude) and JUNK not in junk.read_text()
    undo(home)
    assert open_findings(claude) == before and JUNK in junk.read_text()


def test_fix_keeps_no_file_that_changed_while_it_asked(home):
    claw = Claw(home)
    path = changed(claw, "memory/a.md", A + B, A)
    with Terminal(home, "fix", "history.shrunk") as terminal:
        terminal.until(KEEP)
        path.write_text(A + "Newer.\n")
        terminal.type("k\n")
        assert "was not kept" in terminal.end(1)
    assert open_findings(claw)


def test_many_losses_are_short_in_the_report_and_left_to_review_by_plain_fix(home):
    claude, change, _ = cleared_out(home)
    log = claude.write("2026-01-05.md", A + B)
    snapshot(home)
    change()
    log.write_text("Quiet day.\n")
    report, preview = home.run("--agent", claude.agent).stdout, home.run("fix").stdout
    assert "38 files have gone at once" in report and report.count(".md") < 15
    assert "memory-doctor review --agent" in report
    assert "$ memory-doctor review --all" in preview
    assert "old7.md" not in preview
    assert home.shell(preview.splitlines()[-1][2:]).returncode == 0
    assert A in log.read_text() and not (claude.memory / "old7.md").exists()
    assert home.run("fix", "history.note_missing", "--yes").returncode == 0
    assert (claude.memory / "old7.md").exists()
