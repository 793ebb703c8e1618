"""An edit or a repair that was cut short is a finding, whose command settles it."""

import json
import os

import pytest

from gateway.editing import apply
from memory_doctor.cures.planner import plan_cures
from repair_executor import places, recover
from repair_executor.records import Records, workspace_lock
from tests.support.claude import Claude
from tests.support.crashes import interrupted, kill, numbers_from_afresh
from tests.support.edits import Move, kill_after_exchange
from tests.support.home import codes, only, tree_state
from tests.support.hook import Hooked, brief
from tests.support.keys import KEY
from tests.support.repairs import Loss

CODE = "workspace.edit_unfinished"


@pytest.fixture(autouse=True)
def no_flushing(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def cure_key(claude):
    service = claude.home.service()
    plan = plan_cures(service.diagnose(service.agent(claude.agent)), named=["content.secret"])
    apply.apply(service, plan.diagnosis.agent, plan.cures)


def test_a_killed_key_cure_is_not_healthy_and_its_command_runs_as_pasted(home):
    claude, other = Claude(home), Claude(home, "code/other")
    rules = home.write(claude.project / "CLAUDE.md", f"Deploy with {KEY} on Tuesdays.\n")
    kill_after_exchange(lambda: cure_key(claude), 1)
    assert KEY not in rules.read_text() and list(claude.project.glob(".memory-doctor-*"))
    assert CODE not in codes(other.diagnose())

    before = tree_state(home.path.parent)
    flags = ["--path", claude.project, "--state-dir", home.state]
    report = home.run("doctor", *flags, MEMORY_DOCTOR_STATE_DIR="")
    assert tree_state(home.path.parent) == before
    assert report.returncode == 1 and "Healthy" not in report.stdout
    (command,) = [
        line.partition("$ ")[2] for line in report.stdout.splitlines() if "$ memory-doctor undo" in line
    ]
    assert home.shell(command, MEMORY_DOCTOR_STATE_DIR="").returncode == 0
    assert list(claude.project.iterdir()) == [rules]
    assert CODE not in codes(claude.diagnose()) and KEY not in rules.read_text()


@pytest.mark.parametrize("kind", [Move, Loss])
def test_whatever_a_kill_leaves_is_reported_until_it_is_undone(home, kind):
    subject, reported = kind(home), 0
    before = subject.files()
    for number in numbers_from_afresh(home):
        if not interrupted(subject.edit if kind is Move else subject.execute, 3 * number, kill):
            break
        if CODE in codes(diagnosis := home.diagnose()):
            reported += 1
            result = apply.rollback(home.service(), only(diagnosis, CODE).fix.split()[2])
            assert result.status in ("completed", "not-needed")
            assert subject.files() == before and CODE not in codes(home.diagnose())
        assert subject.files() == before or ("success" in dict(subject.audit()).values())
    assert reported > 10


def test_an_edit_that_is_running_is_no_finding(home, monkeypatch):
    move, exchange, seen = Move(home), places.exchange, []
    monkeypatch.setattr(
        places, "exchange", lambda *names: (exchange(*names), seen.append(codes(home.diagnose())))
    )
    move.edit()
    assert seen and not any(CODE in each for each in seen)


def test_one_service_sees_it_come_and_go(home):
    move, service = Move(home), home.service()
    assert CODE not in codes(service.diagnose(move.agent))
    Records(home.state, "execution-1").claim(move.agent.real_workspace, "edit")
    assert only(service.diagnose(move.agent), CODE).cure == "command"
    assert json.loads(home.run("fix", "--yes", "--json").stdout)["cures"] == []
    assert CODE not in codes(service.diagnose(move.agent))


def test_the_hook_notices_a_death_that_changes_no_file_and_stays_quick(home):
    hooked = Hooked(home)
    workspace = home.service().agent(hooked.agent).real_workspace
    with workspace_lock(home.state, workspace):
        Records(home.state, "execution-1").claim(workspace, "edit")
        assert "interrupted" not in brief(hooked.run())
    assert "interrupted" in brief(hooked.run())
    assert hooked.stays_fast()
    recover(home.state)
    assert "interrupted" not in brief(hooked.run())
