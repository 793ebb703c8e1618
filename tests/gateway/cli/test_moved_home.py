"""A home folder that has moved is one finding, whose cure carries over the memories and their history."""

import json
import shutil

import pytest

from gateway.editing.moved_home import carry_history
from tests.cases.codex import CodexProject
from tests.cases.hermes import Hermes
from tests.cases.history import LONG
from tests.support.claude import Claude, topic
from tests.support.home import Home, tree_state
from tests.support.kills import killed_at
from tests.support.openclaw import Claw

CODE = "workspace.home_moved"


def home_at(scratch, name):
    """A home as a system lays it out, with the state folder in it."""
    (scratch / name).mkdir()
    home = Home(scratch / name)
    home.path = scratch / "home" / name
    home.state = home.path / ".local/state/memory-doctor"
    home.variables |= {"HOME": str(home.path), "MEMORY_DOCTOR_STATE_DIR": str(home.state)}
    return home


def moved(scratch, *, keeps_old=False, with_state=True, name="alice"):
    old, new = home_at(scratch, name), home_at(scratch, "bob")
    claw, shop, _, _ = Claw(old), Claude(old, "code/shop"), Claude(old, "code/blog"), Hermes(old)
    CodexProject(old)
    old.write(shop.project / "CLAUDE.md", "Run the tests first.\n")
    old.write(shop.project / ".claude/agent-memory/reviewer/MEMORY.md", "Looks at the tests first.\n")
    old.write(
        shop.project / ".claude/agents/reviewer.md",
        "---\nname: reviewer\ndescription: R.\nmemory: project\n---\n",
    )
    plans = claw.write("memory/plans.md", LONG)
    if with_state:
        old.run("snapshot")
        shop.write(
            "deploys.md", topic("deploy-days", "Deploys go out on Tuesdays.\nNever during the stock count.")
        )
        plans.unlink()
        old.run("snapshot")
    shutil.copytree(old.path, new.path, symlinks=True)
    if not keeps_old:
        shutil.rmtree(old.path)
    return old, new


def findings(home):
    reports = json.loads(home.run("doctor", "--json").stdout)["reports"]
    return [finding for each in reports for finding in each["validation"]["findings"]]


def serious(home):
    return [each["code"] for each in findings(home) if each["severity"] != "info"]


def memory_of(home, project):
    return (
        home / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in str(home / project)) / "memory"
    )


@pytest.mark.parametrize("keeps_old", [False, True])
@pytest.mark.parametrize("name", ["alice", "mary.ann"])
def test_one_finding_and_one_cure(scratch, keeps_old, name):
    old, new = moved(scratch, keeps_old=keeps_old, name=name)
    before = keeps_old and tree_state(old.path)
    assert serious(new) == [CODE] and "history.agent_missing" not in {each["code"] for each in findings(new)}
    new.run("fix", "--yes")
    preview = new.run("fix", CODE).stdout
    assert preview.count("Copy 2 notes") == 2 and serious(new) == [CODE]
    done = new.shell(preview.rpartition("$ ")[2])
    assert done.returncode == 0 and "0 errors, 0 warnings" in done.stdout
    assert (old.path.exists() and tree_state(old.path)) == before

    note = memory_of(new, "code/shop") / "deploys.md"
    assert "stock count" in note.read_text()
    assert len(json.loads(new.run("log", note, "--json").stdout)["items"]) == 3
    assert [each["code"] for each in findings(new) if each["area"] == "history"] == ["history.note_missing"]
    new.run("fix", "history.note_missing", "--yes")
    assert (new / ".openclaw/workspace/memory/plans.md").read_text() == LONG
    note.unlink()
    new.run("snapshot")
    assert CODE not in serious(new)


def test_memories_are_carried_without_a_state_folder_and_an_undo_brings_the_finding_back(scratch):
    _, new = moved(scratch, with_state=False)
    assert serious(new) == [CODE]
    assert new.run("fix", CODE, "--yes").returncode == 0 and serious(new) == []
    assert new.run("undo", "--yes").returncode == 0
    assert serious(new) == [CODE] and not list(memory_of(new, "code/blog").glob("*"))


def test_what_was_written_or_lost_since_the_move_is_joined_with_the_old_history(scratch):
    _, new = moved(scratch)
    new.write(memory_of(new, "code/shop") / "MEMORY.md", "- [Tea](tea.md) — how\n")
    new.write(memory_of(new, "code/shop") / "tea.md", topic("tea", "Tea is at four."))
    new.write(".hermes/profiles/work/memories/MEMORY.md", "")
    new.run("snapshot")
    assert new.run("fix", CODE, "--yes").returncode == 0
    index = (memory_of(new, "code/shop") / "MEMORY.md").read_text()
    assert "tea.md" in index and "deploys.md" in index
    assert serious(new) == ["history.shrunk"]


def test_after_a_kill_the_same_command_finishes(scratch):
    _, new = moved(scratch)
    saved, step = shutil.copytree(new.state, scratch / "saved", symlinks=True), 0

    def carry():
        service = new.service()
        carry_history(service, service.agent("moved-home"), [])

    def versions():
        with new.service().database.reading() as connection:
            return connection.execute("SELECT seq, agent_key, name FROM versions").fetchall()

    carry()
    whole = versions()
    while True:
        shutil.rmtree(new.state)
        shutil.copytree(saved, new.state, symlinks=True)
        if not killed_at(step := step + 29, carry):
            break
        carry()
        new.service().prune()
        assert versions() == whole
    assert step > 60


def test_working_in_another_users_project_is_no_move(scratch):
    alice, bob = home_at(scratch, "alice"), home_at(scratch, "bob")
    Claude(bob, "code/shop")
    Claude(bob, alice.mkdir("code/shop"))
    assert serious(bob) == []


def test_two_homes_that_share_a_state_folder_have_not_moved(scratch):
    alice, bob = home_at(scratch, "alice"), home_at(scratch, "bob")
    alice.variables["MEMORY_DOCTOR_STATE_DIR"] = str(bob.state)
    for home in (bob, alice):
        Claw(home)
        home.run("snapshot")
    assert serious(alice) == serious(bob) == []
