import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from gateway.service import Service
from gateway.store import presence
from memory_doctor.discovery.agents import declare_folders
from memory_doctor.hosts.hermes import discovery as hermes_discovery
from tests.cases.hermes import Hermes
from tests.cases.history import LONG
from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway, eventually, receiver
from tests.support.home import codes, later, only, serious
from tests.support.openclaw import Claw

MISSING = "history.agent_missing"


def snapshot_all(home):
    service = home.service()
    for agent in service.agents():
        service.snapshot(agent)
    return service


def gone(service):
    return [agent for agent in service.agents() if agent.gone]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.md") if path.stat().st_size}


def alarms(service):
    found = {code for agent in service.agents() for code in serious(service.diagnose(agent))}
    return {code for code in found if code.startswith(("history.", "workspace.", "check."))}


def restore(service, agent):
    assert service.repair_all(agent).status == "success"


def test_a_removed_project_is_announced_kept_in_the_metrics_and_restored(home):
    claude = Claude(home)
    claude.write("deep/er.md", topic("deeper"))
    before = files_in(claude.memory)

    def told(kind):
        return [each["code"] for _, _, body in hook.requests for each in json.loads(body)[kind]]

    with receiver(lambda path, body: (200, {})) as hook:
        home.configure(f'[monitor]\nwebhook_url = "{hook.url}"\nwebhook_secret = "shared"\n')
        with Gateway(home, interval=0.2) as gateway:
            eventually(lambda: gateway.call("history", agentId=claude.agent)["items"])
            claude.memory.parent.rename(home / "bin")
            eventually(lambda: MISSING in told("appeared"))
            entry = {"agentId": claude.agent, "kind": "claude-code", "name": "my_app", "gone": True}
            assert [each for each in gateway.call("agents")["agents"] if "gone" in each] == [entry]
            series = f'findings{{agent="{claude.agent}",code="history.agent_missing",kind="claude-code",severity="warn"}} 1.0'
            headers = {"Authorization": f"Bearer {gateway.read}"}
            eventually(lambda: series in gateway.http.get("/metrics", headers=headers).text)
            report = home.run("doctor")
            assert report.returncode == 1 and MISSING in report.stdout and "not mounted" in report.stdout
            assert told("cleared") == []
            assert home.run("repair", "execute", "--agent", "my_app", "--all", "--yes").returncode == 0
            assert files_in(claude.memory) == before
            eventually(lambda: MISSING in told("cleared"))
    assert told("appeared").count(MISSING) == 1


@pytest.mark.parametrize(("host", "folder"), [(Hermes, ".hermes"), (Claw, ".openclaw"), (Claude, ".claude")])
def test_a_hosts_whole_folder_comes_back_and_a_rollback_takes_it_away_again(home, host, folder):
    subject = host(home)
    service, before = snapshot_all(home), files_in(home / folder)
    key = service.agent(subject.agent).key
    shutil.rmtree(home / folder)
    agent = service.agent(subject.agent)
    assert agent.gone and agent.key == key and serious(service.diagnose(agent)) == {MISSING}
    service.rollback(service.repair_all(agent).execution_id)
    assert not (home / folder).exists()
    for agent in gone(service):
        restore(service, agent)
    assert files_in(home / folder) == before and gone(service) == []


def test_it_changes_no_default_and_stays_out_of_an_unrelated_path(home):
    Claw(home), Hermes(home)
    shutil.rmtree(home / ".hermes/profiles")
    service = snapshot_all(home)
    shutil.rmtree(home / ".openclaw")
    assert [agent.id for agent in gone(service)] == ["main"] and service.agent().kind == "hermes"
    assert gone(Service(home.environment, folders=declare_folders([home.mkdir("other")], None))) == []


def test_an_intact_folder_and_one_only_ever_given_by_path_are_not_gone(home):
    for name in ("configured", "given"):
        home.write(f"{name}/MEMORY.md", f"{name}\n{LONG}")
    home.configure(f'[agents.notes]\npath = "{home / "configured"}"\n')
    snapshot_all(home)
    home.run("snapshot", "--path", "given")
    home.configure("")
    shutil.rmtree(home / "given")
    assert home.service().agents() == []
    (home / "configured/MEMORY.md").unlink()
    assert [agent.id for agent in gone(home.service())] == ["notes"]


def test_after_thirty_days_it_is_info_and_still_restorable(home):
    claude = Claude(home)
    service = snapshot_all(home)
    shutil.rmtree(claude.memory.parent)
    service.snapshot(service.agent(claude.agent))
    recent, old = (claude.diagnose(now=later(days=days)) for days in (29, 31))
    assert (only(recent, MISSING).severity, only(old, MISSING).severity) == ("warn", "info")
    assert only(recent, MISSING).id == only(old, MISSING).id and old.proposals.supported


def test_accepting_ends_the_report_and_keeps_the_copies_for_a_later_restore(home):
    claude = Claude(home)
    service, before = snapshot_all(home), files_in(claude.memory)
    shutil.rmtree(claude.memory.parent)
    assert home.run("finding", "verdict", MISSING, "dismissed").returncode == 0
    assert gone(service) == []
    claude.memory.parent.mkdir()
    assert alarms(service) == set()
    claude.memory.parent.rmdir()
    service.prune()
    assert home.run("repair", "execute", "--agent", "my_app", "--all", "--yes").returncode == 0
    assert files_in(claude.memory) == before
    shutil.rmtree(claude.memory.parent)
    assert alarms(service) == {MISSING}


def test_forgetting_its_notes_ends_the_report(home):
    claude = Claude(home)
    service, notes = snapshot_all(home), files_in(claude.memory)
    shutil.rmtree(claude.memory.parent)
    for note in notes:
        assert gone(service)
        service.forget(note)
    assert gone(service) == []


def test_a_missing_workspace_is_restored_in_one_step_unless_its_disk_is_unmounted(home):
    claw = Claw(home)
    service, before = snapshot_all(home), files_in(claw.workspace)
    shutil.rmtree(claw.workspace)
    agent = service.agent()
    assert serious(service.diagnose(agent)) == {"workspace.missing"}

    def was_on(mount):
        with service.database.writing() as connection:
            presence.save(connection, agent.key, presence.of(connection, agent.key)._replace(mount=mount))

    was_on(str(claw.workspace.parent))
    rows = [row for row in service.diagnose(agent).preview().proposals if row.would_mutate]
    assert rows and all("not mounted" in row.block_reason for row in rows)
    was_on(None)
    restore(service, agent)
    assert files_in(claw.workspace) == before


def test_a_failed_discovery_makes_no_agent_gone_and_its_finding_clears(home, monkeypatch):
    Hermes(home)
    home.configure('[monitor]\nwebhook_url = "http://127.0.0.1:1"\nwebhook_secret = "never sent"\n')
    service = snapshot_all(home)
    (home / ".hermes").rename(home / "away")
    with monkeypatch.context() as patch:
        patch.setattr(
            hermes_discovery, "HOST", replace(hermes_discovery.HOST, discover=lambda environment, disk: 1 / 0)
        )
        (stand_in,) = service.agents()
        assert codes(service.record_pass(stand_in)) == {"check.failed"}
        service.record_returns()
        assert len(service.open_findings([stand_in]).items) == 1
    (home / "away").rename(home / ".hermes")
    service.record_returns()
    with closing(sqlite3.connect(service.database.path)) as connection:
        sent = [json.loads(body) for (body,) in connection.execute("SELECT body FROM outbox")]
    assert [(each["agentId"], each["counts"]["cleared"]) for each in sent] == [
        ("hermes:unknown", 0),
        ("hermes:unknown", 1),
    ]


@pytest.mark.parametrize("how", ["key", "folder", "files"])
@pytest.mark.parametrize("new_one_first", [False, True])
def test_notes_moved_to_a_new_key_are_quiet(home, how, new_one_first):
    old = Claude(home)
    service = snapshot_all(home)
    new = old.memory.parent.with_name(old.key.replace("my-app", "renamed")) / "memory"
    old.project.rename(old.project.with_name("renamed"))
    shutil.copytree(old.memory, new)
    if new_one_first:
        service.snapshot(service.agent("renamed"))
    shutil.rmtree(old.memory.parent if how == "key" else old.memory)
    if how == "files":
        old.memory.mkdir()
    with (new / "MEMORY.md").open("a") as index:
        index.write("- A row that was added after the move\n")
    assert alarms(service) == set()
    snapshot_all(home)
    (new / "deploys.md").write_text(topic("deploy-days", "Deploys go out on Fridays."))
    assert alarms(service) == set() and gone(service) == []


def test_a_kept_diagnosis_is_reused_until_a_move_changes_its_answer(home):
    old, other = Claude(home), Claude(home, "code/other")
    note = old.write("plans.md", LONG)
    service = snapshot_all(home)
    note.unlink()
    time.sleep(0.05)  # a diagnosis of files that have only just changed is never reused
    agent = service.agent(old.agent)
    first = service.diagnose(agent)
    assert "history.note_missing" in codes(first) and service.diagnose(agent) is first
    other.write("plans.md", LONG)
    assert "history.note_missing" not in codes(service.diagnose(agent))


def test_a_twin_that_another_agent_had_first_is_no_move(home):
    Claude(home, "code/another")
    snapshot_all(home)
    claude = Claude(home)
    service = snapshot_all(home)
    shutil.rmtree(claude.memory.parent)
    assert alarms(service) == {MISSING}


def test_a_gone_agents_other_findings_wait_for_its_return(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "- [Deploys](deploys.md)\n- [Nothing](nothing.md)\n")
    snapshot_all(home)
    assert "content.link_dead" in home.run("finding", "list").stdout
    shutil.rmtree(claude.memory.parent)
    listed = home.run("finding", "list").stdout
    assert MISSING in listed and "content.link_dead" not in listed
    restored = home.run("repair", "execute", "--agent", claude.agent, "--all", "--yes").stdout
    assert "now has 0 errors, 1 warning" in restored
    listed = home.run("finding", "list").stdout
    assert MISSING not in listed and "content.link_dead" in listed


@pytest.mark.parametrize("twin_is_older", [True, False])
def test_a_wiped_note_has_not_moved_to_its_twin(home, twin_is_older):
    claude, other = Claude(home), Claude(home, "code/other")
    note = claude.write("plans.md", LONG)
    if twin_is_older:
        other.write("plans.md", LONG)
    service = home.service()
    service.snapshot(service.agent(claude.agent))
    if not twin_is_older:
        other.write("plans.md", LONG)
    note.write_text("")
    assert alarms(service) == {"history.shrunk"}


def test_a_deleted_note_has_not_moved_to_an_older_twin_that_was_never_recorded(home):
    claude, _ = Claude(home), Claude(home, "code/other")
    time.sleep(0.05)  # longer than a file's timestamp may lag
    service = home.service()
    service.snapshot(service.agent(claude.agent))
    (claude.memory / "deploys.md").unlink()
    assert list(service.diagnose(service.agent(claude.agent)).losses) == ["deploys.md"]


def test_a_renamed_folder_has_moved_although_its_files_are_old(home):
    claude = Claude(home)
    time.sleep(0.05)
    service = snapshot_all(home)
    home.mkdir("code/elsewhere")
    claude.memory.parent.rename(claude.memory.parent.with_name(claude.key.replace("my-app", "elsewhere")))
    assert alarms(service) == set()


def test_a_gone_agent_is_listed_while_only_its_manifest_knows_it(home):
    Claw(home)
    Hermes(home)
    snapshot_all(home)
    shutil.rmtree(home / ".hermes")
    (home.state / "history.sqlite").unlink()
    service = home.service()
    service.snapshot(service.agent("main"))
    for _ in ("with a store that lacks it", "with no store"):
        (agent,) = gone(service)
        assert serious(service.diagnose(agent)) == {"history.unavailable"}
        (home.state / "history.sqlite").unlink(missing_ok=True)
    assert alarms(snapshot_all(home)) == {MISSING}
