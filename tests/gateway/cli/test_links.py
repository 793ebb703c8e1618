"""A linked instruction file is cured and restored at its target. No other link is written through."""

import json
import os

import pytest

from memory_doctor.cures.context import CureContext
from tests.cases.codex import Codex
from tests.gateway.history.test_dotfiles import link
from tests.memory_doctor.cures.test_losses import sentences
from tests.support.claude import Claude
from tests.support.home import codes
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.terminal import Terminal
from tests.support.users import NOBODY, needs_root
from tests.support.versions import kept_texts

A, B, C = ("".join(sentences(6, seed)) for seed in (1, 2, 3))


def run(home, *arguments):
    done = home.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pair(home, layout):
    """The link and its target, which holds A and B, and is recorded."""
    project = Claude(home, "code/shop").project
    if layout == "shared with Codex":
        Codex(home)
    path, target = {
        "dotfiles": (home / ".claude/CLAUDE.md", home / "dotfiles/claude.md"),
        "folder": (project / ".claude/rules/git.md", project / "docs/git.md"),
    }.get(layout, (project / "CLAUDE.md", project / "AGENTS.md"))
    home.write(target, A + B, mode=0o640)
    link(path.parent, "../docs") if layout == "folder" else link(path, os.path.relpath(target, path.parent))
    run(home, "snapshot")
    return path, target


def first_version(home, path):
    return json.loads(run(home, "log", path, "--json"))["items"][-1]["version"]


def lost(home):
    service = home.service()
    return {agent.id for agent in service.agents() if service.diagnose(agent).losses}


def to_review(home):
    return json.loads(run(home, "review", "--all", "--json"))["items"]


@pytest.mark.parametrize("layout", ["beside", "shared with Codex", "dotfiles", "folder"])
def test_every_way_back_writes_the_target_and_can_be_undone(home, layout):
    path, target = pair(home, layout)
    version = first_version(home, path)
    target.write_text("")
    run(home, "snapshot")
    losers = lost(home)
    assert len(losers) == 1 + (layout == "shared with Codex")
    assert target.name in run(home, "fix", "history.shrunk") and target.name in run(home, "review", path)
    for words in (
        ["fix", "history.shrunk", "--yes"],
        ["restore", path, "--version", version, "--yes"],
        ["restore", target, "--version", version, "--yes"],
        ["review", path, "--revert"],
        ["review", target, "--revert"],
    ):
        run(home, *words)
        assert (target.read_text(), target.stat().st_mode & 0o777) == (A + B, 0o640)
        assert path.resolve() == target and not lost(home) and not to_review(home)
        assert target.name in run(home, "undo", "--yes")
        assert target.read_text() == "" and lost(home) == losers


def test_lost_lines_are_put_back_among_newer_ones(home):
    path, target = pair(home, "beside")
    target.write_text(A + C)
    with Terminal(home, "review", path) as terminal:
        assert "AGENTS.md" in terminal.answer("p")
        terminal.end()
    assert set(target.read_text().splitlines()) == set((A + B + C).splitlines())
    assert path.is_symlink() and not lost(home)


def test_what_a_restore_overwrites_is_no_loss_for_any_agent(home):
    path, target = pair(home, "shared with Codex")
    version = first_version(home, path)
    target.write_text(A + B + C)
    run(home, "restore", target, "--version", version, "--yes")
    assert target.read_text() == A + B and not lost(home)


def test_a_key_leaves_the_target_and_its_versions(home):
    path, target = pair(home, "dotfiles")
    target.write_text(f"{A}{B}Deploy with {KEY} on Tuesdays.\n")
    run(home, "fix", "content.secret", "--yes")
    assert KEY not in target.read_text() and path.is_symlink() and not lost(home)
    assert not any(KEY.encode() in text for texts in kept_texts(home).values() for text in texts)


def test_the_target_has_the_links_record(home):
    path, target = pair(home, "dotfiles")
    ctx = CureContext(home.diagnose("claude-code:user"))
    assert ctx.target(path) == ctx.target(target) == target
    assert ctx.source(target) == ctx.source(path) and ctx.source(target).role == "instructions"


def test_a_file_that_became_a_link_does_not_overwrite_its_targets_own_past(home):
    claude = Claude(home)
    rules, other = (
        home.write(claude.project / "CLAUDE.md", f"{A}@team.md\n"),
        home.write(claude.project / "team.md", B),
    )
    run(home, "snapshot")
    link(rules, "team.md")
    done = home.run("restore", "--agent", claude.agent, "--at", "now", "--yes")
    assert done.returncode == 1 and "is now the same file as" in done.stderr
    assert other.read_text() == B


def test_reverting_a_new_link_does_not_remove_its_target(home):
    claude = Claude(home)
    run(home, "snapshot")
    target = home.write(claude.project / "docs/team.md", A)
    link(claude.project / "CLAUDE.md", target)
    assert home.run("review", "--all", "--revert").returncode == 1
    assert target.read_text() == A


def out_of_a_project(home):
    return Claude(home).project / "CLAUDE.md", home / "diary.md"


def to_a_script(home):
    project = Claude(home).project
    return project / "CLAUDE.md", project / "release.sh"


def index_to_a_note(home):
    memory = Claude(home).memory
    return memory / "MEMORY.md", memory / "other.md"


def imported_from_among_notes(home):
    claude = Claude(home)
    claude.approve_external()
    home.write(claude.project / "CLAUDE.md", f"@{claude.memory}/imported.md\n")
    return claude.memory / "imported.md", claude.memory / "other.md"


def instructions_to_a_note(home):
    workspace = Claw(home).workspace
    return workspace / "SOUL.md", workspace / "memory/other.md"


@pytest.mark.parametrize(
    "arrange",
    [out_of_a_project, to_a_script, index_to_a_note, imported_from_among_notes, instructions_to_a_note],
)
def test_a_planted_link_is_not_written_through(home, arrange):
    path, target = arrange(home)
    home.write(path, A + B)
    run(home, "snapshot")
    version = first_version(home, path)
    link(path, home.write(target, C))
    assert "symbolic link" in home.run("restore", path, "--version", version, "--yes").stderr
    home.run("fix", "history.shrunk", "--yes")
    home.run("review", path, "--revert")
    assert target.read_text() == C and path.is_symlink()


def test_a_projects_dead_link_creates_nothing_outside_it(home):
    claude = Claude(home)
    path = home.write(claude.project / "CLAUDE.md", A)
    run(home, "snapshot")
    link(path, home / "planted.md")
    assert "history.note_missing" in codes(claude.diagnose())
    assert home.run("fix", "history.note_missing", "--yes").returncode == 1
    assert not (home / "planted.md").exists()


@needs_root
@pytest.mark.parametrize("layout", ["dotfiles", "folder"])
def test_root_does_not_write_another_users_file_through_a_link(home, layout):
    path, target = pair(home, layout)
    version = first_version(home, path)
    target.write_text(C)
    os.chown(target, NOBODY, NOBODY)
    assert home.run("restore", path, "--version", version, "--yes").returncode == 1
    assert target.read_text() == C
