"""What `log` marks, and what `diff` and `why` make of the files of a worktree or project that has gone."""

import json
import shutil

import pytest

from tests.gateway.cli.test_review import A, B
from tests.memory_doctor.cures.test_losses import snapshot
from tests.support.claude import Claude, topic
from tests.support.claude_projects import git, repository
from tests.support.openclaw import Claw


def test_log_marks_an_accident_and_who_made_each_change(home):
    claw, service = Claw(home), home.service()
    snapshot(home)
    claw.write("MEMORY.md", "")
    service.record_turn(service.agent(), "a-conversation")
    assert home.run("log", "-n", "1").stdout.endswith("by a conversation  (accident: wiped)  (loss)\n")
    home.run("review", "--revert")
    newest, wiped = home.run("log", "-n", "2").stdout.splitlines()
    assert newest.endswith("MEMORY.md  by the doctor") and wiped.endswith("(accident: wiped)")


@pytest.mark.parametrize("gone", ["worktree", "project"])
def test_a_folder_that_has_gone_is_not_in_every_later_diff_and_why_names_its_file(home, gone):
    claude = Claude(home)
    folder = claude.project if gone == "project" else home / "trees/feature"
    repository(home, claude.project)
    if gone == "worktree":
        git(home, claude.project, "worktree", "add", folder)
    rules = home.write(folder / "CLAUDE.md", "The blue heron nests by the weir.\n")
    home.run("snapshot", "--path", folder)
    shutil.rmtree(folder)
    for text in (A, A + B):
        claude.write("deploys.md", topic("deploy-days") + text)
        snapshot(home)
    for arguments in ((), ("--version", "1")):
        shown = home.run("diff", *arguments).stdout
        assert f"+{B.splitlines()[0]}" in shown and "CLAUDE.md" not in shown
    assert "redacted" not in home.run("diff", folder).stdout
    assert "-The blue heron" in home.run("diff", rules).stdout
    (match,) = json.loads(home.run("why", "heron weir", "--json").stdout)["matches"]
    assert (match["path"], "has gone" in match["explanation"]) == (str(rules), True)
    assert "blue heron" in home.shell(match["fix"]).stdout
