"""Forgetting a folder, and a whole agent."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.cases.claude_projects import Subagent
from tests.cases.codex import CodexProject
from tests.cases.hermes import HermesInProject
from tests.support.claude import Claude, topic
from tests.support.cures import fix
from tests.support.home import only, serious
from tests.support.kills import killed_at
from tests.support.openclaw import Claw
from tests.support.versions import state_bytes

TEXT = "".join(f"- Plan {number} is to zqx the {number}th build before noon.\n" for number in range(12))


def reports(home, *flags):
    return json.loads(home.run("doctor", "--json", *flags).stdout)["reports"]


def with_a_past(home):
    """A project with versions, a loss, a verdict, an edit, a repair, a session, a pass and an export."""
    claude = Claude(home)
    claude.write("MEMORY.md", "- [Deploys](deploys.md) zqx\n")
    note, service = claude.write("plans.md", topic("plans", TEXT)), home.service()
    agent = service.agent(claude.agent)
    fix(home, "content.unlisted", claude.agent)
    service.wiki_rebuild(agent)
    note.unlink()
    service.rollback(service.repair_all(agent).execution_id)
    service.record_pass(agent)
    service.give_verdict([agent], only(claude.diagnose(), "content.link_dead").id, "dismissed", "zqx is why")
    claude.write("deploys.md", topic("deploy-days") + "One more zqx.\n")
    assert home.run("review", claude.memory / "deploys.md", "--keep").returncode == 0
    service.start_session(agent, access="full", consent=True)
    return claude, agent.key


@pytest.mark.parametrize("has_gone", [False, True])
def test_forgetting_an_agent_leaves_nothing_of_it_and_spares_the_others(home, has_gone):
    other = Claude(home, "code/other")
    home.run("snapshot")
    claude, key = with_a_past(home)
    if has_gone:
        shutil.rmtree(claude.memory.parent)
    assert home.run("forget", "--agent", "my_app").returncode == 2 and b"zqx" in state_bytes(home)
    assert "Kept 1 copy" in home.run("forget", "--agent", "my_app", "--yes").stdout
    assert b"zqx" not in state_bytes(home) and key.encode() not in state_bytes(home)
    assert not [path for path in home.state.rglob(f"*{key}*") if path.suffix != ".lock"]
    assert not list((home.state / "repairs").iterdir()) and home.service().verify_audit().ok
    home.service().prune()
    assert (claude.agent in [agent.id for agent in home.service().nameable()]) != has_gone
    assert "Tuesdays" in home.run("show", other.memory / "deploys.md", "--at", "0s").stdout


def test_after_a_kill_the_same_command_finishes_forgetting(home, scratch):
    claude, _ = with_a_past(home)
    shutil.rmtree(claude.memory.parent)
    saved = shutil.copytree(home.state, scratch / "saved", symlinks=True)

    def forget():
        service = home.service()
        for agent in (each for each in service.nameable() if each.gone):
            service.forget_agent(agent)

    step = 0
    while killed_at(step := step + 7, forget):
        forget()
        assert b"zqx" not in state_bytes(home) and not any(a.gone for a in home.service().nameable())
        shutil.rmtree(home.state)
        shutil.copytree(saved, home.state, symlinks=True)
    assert step > 30


@pytest.mark.parametrize("has_gone", [False, True])
def test_forgetting_a_folder_erases_all_below_it_and_nothing_beside_it(home, has_gone):
    claw = Claw(home)
    for name in ("memory/work/a.md", "memory/work/deep/b.md", "memory/workshop.md"):
        claw.write(name, f"{name}\n" + ("A lathe.\n" if "shop" in name else TEXT))
    for command in ("snapshot", "wiki rebuild"):
        home.run(*command.split())
    (claw.workspace / "memory/work/a.md").unlink()
    home.run("snapshot")
    if has_gone:
        shutil.rmtree(claw.workspace / "memory/work")
    assert "2 copies" in home.run("forget", claw.workspace / "memory/work", "--yes").stdout
    assert b"zqx" not in state_bytes(home) and b"A lathe" in state_bytes(home)
    assert claw.diagnose().losses == {}


@pytest.mark.parametrize("line", ["", "notes --agent main", "--keys", "--agent nobody"])
def test_an_unclear_request_erases_nothing(home, line):
    Claw(home)
    home.run("snapshot")
    before = state_bytes(home)
    assert home.run("forget", *line.split(), "--yes").returncode == 2 and state_bytes(home) == before


@pytest.mark.parametrize("host", [Claude, Subagent, CodexProject])
def test_a_deleted_project_is_information_that_names_the_command(home, scratch, host):
    subject, flags = host(home), ("--state-dir", scratch / "other state")
    home.write(subject.project / ("AGENTS.md" if host is CodexProject else "CLAUDE.md"), TEXT)
    home.run("snapshot", *flags)
    shutil.rmtree(subject.project)
    home.run("snapshot", *flags)
    found = {each["agentId"]: each["validation"]["findings"] for each in reports(home, *flags)}
    assert {finding["severity"] for each in found.values() for finding in each} == {"info"}
    (command,) = re.findall(
        "`(memory-doctor forget .*?)`", " ".join(f["advice"] for f in found[subject.agent])
    )
    assert home.shell(command).returncode == 0
    with closing(sqlite3.connect(flags[1] / "history.sqlite")) as connection:
        assert (subject.agent,) not in connection.execute("SELECT id FROM agents").fetchall()
    # Claude Code's memory of a project lies outside it, and is still there.
    assert (subject.agent in [each["agentId"] for each in reports(home, *flags)]) == (host is Claude)


def test_a_deleted_project_of_hermes_is_quiet_and_its_folder_can_be_forgotten(home):
    hermes, service = HermesInProject(home), home.service()
    home.write(hermes.project / "AGENTS.md", TEXT)
    service.snapshot(*service.agents_starting_in("hermes", hermes.project))
    shutil.rmtree(hermes.project)
    assert serious(home.diagnose(hermes.agent)) == set() and b"zqx" in state_bytes(home)
    home.run("forget", hermes.project, "--yes")
    assert b"zqx" not in state_bytes(home) and b"Uses uv" in state_bytes(home)
