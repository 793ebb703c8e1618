"""Every agent that is shown as watched gets its snapshots from the hook."""

import shutil

import pytest

from tests.cases.hermes import Hermes
from tests.cases.watching import WatchedCodex, WatchedProject
from tests.gateway.cli.test_plugins import ENABLED, GRANTED, hermes, openclaw, write_plugin
from tests.support.claude import Claude
from tests.support.hook import NOTE, brief, said_by_hook
from tests.support.openclaw import Claw


def watched(home):
    service = home.service()
    return {agent.id for agent in service.agents() if service.diagnose(agent).inventory.watched}


def kept(home):
    service = home.service()
    return {agent.id for agent in service.agents() if service.has_snapshot(agent)}


def subagent(home, folder, scope):
    home.write(
        folder / "agents/rev.md", f"---\nname: rev\ndescription: Reviews.\nmemory: {scope}\n---\nGo.\n"
    )
    return home.write(folder / f"agent-memory{'-local' * (scope == 'local')}/rev/MEMORY.md", NOTE)


def test_claude_code(home):
    project, left = WatchedProject(home), Claude(home, "code/my_app/api")
    home.write(project.project / ".git/HEAD", "ref: refs/heads/main\n")
    Claude(home, "code/gone").project.rmdir()
    home.write(".claude/CLAUDE.md", "Be brief.\n")
    subagent(home, home / ".claude", "user")
    subagent(home, project.project / ".claude", "project")
    subagent(home, left.project / ".claude", "local")
    for folder in (project.project, left.project):
        said_by_hook(home, "claude-code", "Stop", folder)
    assert watched(home) == kept(home) and len(kept(home)) == 5


def test_a_custom_memory_folder_is_kept_from_a_new_projects_first_start(home):
    project, note = WatchedProject(home), home.write("notes/MEMORY.md", NOTE)
    shutil.rmtree(home / ".claude/projects")
    home.write(".claude/CLAUDE.md", "Be brief.\n")
    project.user_settings(autoMemoryDirectory="~/notes")
    assert said_by_hook(home, "claude-code", "SessionStart", project.project) == ""
    assert watched(home) == kept(home)
    home.write(project.memory.with_name("session.jsonl"), "{}\n")
    note.write_text("")
    assert "was wiped" in said_by_hook(home, "claude-code", "Stop", project.project)
    assert watched(home) == kept(home) == {"claude-code:user", project.agent}


def test_codex(home):
    codex = WatchedCodex(home)
    said_by_hook(home, "codex", "Stop", home.mkdir("code/shop/src"))
    assert watched(home) == kept(home) == {codex.agent, "codex:shop"}


def test_each_hermes_profile_whichever_is_active(home):
    work = Hermes(home)
    home.write(".hermes/memories/MEMORY.md", "Uses pip.")
    home.write(".hermes/active_profile", "work\n")
    write_plugin(home, hermes)
    for folder in (home / ".hermes", work.folder):
        home.write(folder / "config.yaml", ENABLED)
        said_by_hook(home, "hermes", "on_session_end", home.path, HERMES_HOME=str(folder))
    assert watched(home) == kept(home) == {"hermes:default", "hermes:work"}


def test_each_openclaw_agent(home):
    entries = {"main": {"workspace": "~/shared"}, "twin": {"workspace": "~/shared"}, "own": {}}
    Claw(home, plugins={"entries": GRANTED}, agents={"entries": entries})
    write_plugin(home, openclaw)
    for folder in (home / "shared", home / ".openclaw/workspace-own"):
        home.write(folder / "MEMORY.md", "- Tea.\n")
        said_by_hook(home, "openclaw", "agent_end", folder)
    assert watched(home) == kept(home) == set(entries)


@pytest.mark.parametrize("is_project", [True, False])
def test_a_users_own_subagent_is_kept_in_any_folder(hooked, is_project):
    note = subagent(hooked.home, hooked.home / ".claude", "user")
    folder = str(hooked.project if is_project else hooked.home.mkdir("empty"))
    assert hooked.stop(cwd=folder) == ""
    note.write_text("")
    assert '"rev/MEMORY.md" was wiped' in hooked.stop(cwd=folder)


@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_subagents_deleted_folder_is_told_once(hooked, scope):
    note = subagent(hooked.home, (hooked.home.path if scope == "user" else hooked.project) / ".claude", scope)
    assert hooked.run() is None
    shutil.rmtree(note.parent)
    assert '"rev" went missing' in hooked.stop()
    assert 'all of "rev"' in brief(hooked.run()) and hooked.run() is None
