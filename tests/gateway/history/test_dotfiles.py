"""Instruction files that the user links into their dotfiles are kept. Other links that lead out are not."""

import json
import os
from pathlib import Path

import pytest

from tests.cases.codex import Codex
from tests.cases.hermes import Hermes
from tests.support.claude import Claude
from tests.support.home import codes, only
from tests.support.openclaw import Claw
from tests.support.versions import state_bytes

TEXT = "".join(f"- Rule {number}: always zqx the {number}th build before noon.\n" for number in range(12))
# The host, its agent, the link, and the file below that if the link is a folder.
LINKS = [
    (Claude, "claude-code:user", ".claude/CLAUDE.md", ""),
    (Claude, "claude-code:user", ".claude/rules", "team/git.md"),
    (Codex, "codex:user", ".codex/AGENTS.md", ""),
    (Hermes, "hermes:work", ".hermes/profiles/work/SOUL.md", ""),
]


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize("fate", ["wiped", "deleted"])
@pytest.mark.parametrize(("host", "agent", "name", "below"), LINKS)
def test_the_loss_of_a_linked_file_is_noticed_and_its_text_given_back(home, host, agent, name, below, fate):
    host(home)
    dotfile, path = home / "dotfiles" / Path(name).name, home / name / below
    target = home.write(dotfile / below, TEXT)
    link(home / name, dotfile)
    home.run("snapshot")
    assert "history.unprotected" not in codes(home.diagnose(agent))
    target.write_text("") if fate == "wiped" else target.unlink()
    home.run("snapshot")

    finding = only(home.diagnose(agent), "history.shrunk" if fate == "wiped" else "history.note_missing")
    assert finding.path == str(path) and (finding.severity == "warn" or fate == "deleted")
    assert "-- Rule 7: always zqx" in home.run("diff", path).stdout
    service = home.service()
    assert service.repair_all(service.agent(agent)).status == "success"
    assert [each.read_text() for each in (home / name).parent.glob("*.recovered")] == [TEXT]
    assert not list((home / "dotfiles").rglob("*.recovered"))
    assert not (target.exists() and target.read_text())

    (cure,) = json.loads(home.run("fix", finding.id, "--agent", agent, "--yes", "--json").stdout)["cures"]
    assert cure["paths"] == [str(target)] and target.read_text() == TEXT and (home / name).is_symlink()
    assert finding.code not in codes(home.diagnose(agent))
    assert home.run("undo", "--yes").returncode == 0
    assert target.read_text() == "" if fate == "wiped" else not target.exists()


def test_forgetting_the_target_erases_what_is_kept_under_the_link(home):
    Claude(home)
    target = home.write("dotfiles/rules/git.md", TEXT)
    link(home / ".claude/rules", target.parent)
    home.run("snapshot")
    assert b"zqx" in state_bytes(home)
    home.run("forget", target, "--yes")
    assert b"zqx" not in state_bytes(home)


def test_links_among_notes_and_in_projects_get_no_copy(home):
    claude, codex, hermes, claw = Claude(home), Codex(home), Hermes(home), Claw(home)
    claude.approve_external()
    planted = [
        claude.memory / "MEMORY.md",
        claude.memory / "imported.md",
        claude.project / "CLAUDE.md",
        claude.project / ".claude/rules/git.md",
        codex.project / "AGENTS.md",
        codex.folder / "memories/MEMORY.md",
        hermes.folder / "memories/USER.md",
        claw.workspace / "SOUL.md",
        home / "clone/SOUL.md",
    ]
    for number, path in enumerate(planted):
        link(path, home.write(f"diary/{number}.md", f"{TEXT}{number}\n"))
    home.write(".claude/CLAUDE.md", f"@{claude.memory}/imported.md\n")
    home.write("clone/config.yaml")
    home.write("clone/memories/MEMORY.md", "A project that looks like a profile.")
    assert home.run("snapshot").returncode == home.run("snapshot", "--path", "clone").returncode == 0
    assert b"looks like a profile" in state_bytes(home) and b"zqx" not in state_bytes(home)


def test_a_target_that_is_not_markdown_gets_no_copy(home):
    Claude(home)
    link(home / ".claude/CLAUDE.md", home.write("dotfiles/notes.txt", TEXT))
    home.run("snapshot")
    assert b"zqx" not in state_bytes(home)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_gets_no_copy(home):
    Claude(home)
    os.chown(home.write("shared/git.md", TEXT), 12345, 12345)
    link(home / ".claude/rules", home / "shared")
    home.run("snapshot")
    assert b"zqx" not in state_bytes(home)
