"""What commit c072d82 stored opens whole, and each part of it can be used."""

from datetime import timedelta

import pytest

from gateway import get_report, list_sessions
from repair_executor import recover
from tests.release import format_1
from tests.release.commands import answer
from tests.release.format_1 import DRAFTS, ORIGINAL, lay_out
from tests.release.placeholders import sha256
from tests.support.gateway import Gateway, eventually, receiver, request
from tests.support.home import tree_state


@pytest.fixture
def released(scratch):
    folder = scratch / "Zoë's files"
    folder.mkdir()
    return lay_out(folder)


def findings(home):
    return {finding.id: finding for finding in home.diagnose("notes").findings}


def audit(home):
    items = answer(home, "audit", "list")["items"]
    return [(each["action"], each.get("executionId"), each["outcome"]) for each in reversed(items)]


def test_the_settings_apply(released):
    service = released.home.service()
    assert {"notes", "drafts", "main"} <= {agent.id for agent in service.agents()}
    assert service.agent().id == "notes"
    assert service.agent("drafts").workspace == released.home / "drafts"
    checked = service.diagnose(service.agent()).validation.checked
    assert ("content.duplicate", "skipped") in [(each.name, each.status) for each in checked]


def test_tokens_keep_their_rights_and_a_revoked_one_stays_refused(released):
    home, tokens = released.home, released.tokens
    listed = {each["subject"]: each for each in answer(home, "token", "list")["items"]}
    assert [subject for subject in tokens if listed[subject]["revoked"]] == ["revoked"]
    with Gateway(home) as server:
        assert server.call("status", tokens["reader"])["agentId"] == "notes"
        assert server.ask("audit.list", tokens["reader"])["error"]["code"] == -32003
        assert server.call("audit.list", tokens["admin"])["items"]
        assert [each["agentId"] for each in server.call("agents", tokens["notes-only"])["agents"]] == [
            "notes"
        ]
        assert server.post(request("status"), tokens["revoked"]).status_code == 401
        assert home.run("token", "revoke", listed["reader"]["jti"]).returncode == 0
        assert server.post(request("status"), tokens["reader"]).status_code == 401


def test_the_audit_chain_holds_and_goes_on(released):
    home = released.home
    before = audit(home)
    assert before == [
        ("repair.execute", format_1.FINISHED, "intent"),
        ("repair.execute", format_1.FINISHED, "success"),
        ("repair.execute", format_1.ROLLED_BACK, "intent"),
        ("repair.execute", format_1.ROLLED_BACK, "success"),
        ("repair.rollback", format_1.ROLLED_BACK, "intent"),
        ("repair.rollback", format_1.ROLLED_BACK, "completed"),
        ("wiki.rebuild", None, "intent"),
        ("wiki.rebuild", None, "success"),
        ("repair.execute", format_1.INTERRUPTED, "intent"),
    ]
    assert answer(home, "audit", "verify")["records"] == len(before)
    answer(home, "wiki", "rebuild")
    assert answer(home, "audit", "verify")["records"] > len(before)


def test_the_finished_repair_is_not_run_twice_and_rolls_back(released):
    home, note = released.home, released.home / format_1.RESTORED
    again = answer(
        home, "repair", "execute", "--agent", "main", "--all", "--yes", "--execution-id", format_1.FINISHED
    )
    assert again["status"] == "idempotent"
    assert note.read_bytes() == ORIGINAL[format_1.RESTORED]
    assert answer(home, "repair", "rollback", format_1.FINISHED, "--yes")["status"] == "completed"
    assert not note.parent.exists()


def test_the_id_of_the_rolled_back_repair_stays_used(released):
    done = released.home.run("repair", "execute", "--all", "--yes", "--execution-id", format_1.ROLLED_BACK)
    assert done.returncode == 1 and "execution_id_reused" in done.stderr


def test_the_interrupted_repair_is_undone_and_can_be_run_anew(released):
    home, folder = released.home, released.home / "drafts/memory"
    assert len(list(folder.iterdir())) == 2
    assert recover(home.state) == [format_1.INTERRUPTED]
    assert list(folder.iterdir()) == []
    assert ("repair.execute", format_1.INTERRUPTED, "failure") in audit(home)
    assert answer(home, "repair", "execute", "--agent", "drafts", "--all", "--yes")["status"] == "success"
    assert [(home / name).read_bytes() for name in DRAFTS] == [ORIGINAL[name] for name in DRAFTS]


@pytest.mark.parametrize("snapshots", [0, 2])
def test_the_carried_losses_are_found_and_restored_byte_for_byte(released, snapshots):
    home, ids = released.home, released.finding_ids
    for _ in range(snapshots):
        answer(home, "snapshot")
    found = findings(home)
    for name in ("history.note_missing gone.md", "history.shrunk decisions.md"):
        assert not found[ids[name]].dismissed
    shrunk = (home / format_1.SHRUNK).read_bytes()
    rows = home.diagnose("notes").preview().proposals
    chosen = [f"--proposal-id={row.id}" for row in rows if row.supported and row.action == "create_file"]
    assert answer(home, "repair", "execute", *chosen, "--yes")["status"] == "success"
    assert (home / format_1.GONE).read_bytes() == ORIGINAL[format_1.GONE]
    (beside,) = (home / "notes/memory").glob("decisions.md.*.recovered")
    assert beside.read_bytes() == ORIGINAL[format_1.SHRUNK]
    assert (home / format_1.SHRUNK).read_bytes() == shrunk
    assert not (home / format_1.DISMISSED).exists()


def test_a_note_lost_after_the_upgrade_comes_back_from_the_released_snapshot(released):
    note = released.home / format_1.EDITED
    newest = note.read_bytes()
    note.unlink()
    answer(released.home, "repair", "execute", "--all", "--yes")
    assert note.read_bytes() == newest != ORIGINAL[format_1.EDITED]


def test_the_superseded_copy_is_kept_until_its_note_is_forgotten(released):
    home = released.home
    copy = home.state / "copies" / sha256(ORIGINAL[format_1.EDITED].decode())
    answer(home, "snapshot")
    assert copy.read_bytes() == ORIGINAL[format_1.EDITED]
    assert home.run("forget", home / format_1.EDITED, "--yes").returncode == 0
    assert not any(b"second floor" in path.read_bytes() for path in home.state.rglob("*") if path.is_file())


def test_the_verdict_still_applies(released):
    home, scrap = released.home, released.finding_ids["history.note_missing scrap.md"]
    assert [each.id for each in findings(home).values() if each.dismissed] == [scrap]
    assert "It was meant to go" in home.run("finding", "task", scrap).stdout


def test_the_sessions_and_their_reports_open(released):
    service = released.home.service()
    sessions = list_sessions(service).items
    assert {each.session_type for each in sessions} == {"self_requested", "routine", "anomaly_triggered"}
    assert all(get_report(service, each.id).counts == each.counts for each in sessions)
    report = answer(released.home, "report", "latest")
    assert (report["sessionId"], report["accessLevel"]) == (released.session_id, "content")
    assert released.finding_ids["history.shrunk decisions.md"] in [each["id"] for each in report["findings"]]
    assert any("dead link" in each.get("excerpt", "") for each in report["findings"])


def test_the_wiki_is_current_until_a_note_changes(released):
    home = released.home
    wiki = answer(home, "wiki", "status")
    assert wiki["built"] and not wiki["stale"]
    assert "Office" in (home.state / wiki["indexPath"]).read_text()
    home.write(format_1.EDITED, "Changed.\n")
    assert answer(home, "wiki", "status")["stale"]
    assert not answer(home, "wiki", "rebuild")["stale"]


def test_the_history_and_the_live_results_open(released):
    with Gateway(released.home) as server:
        (only,) = server.call("history", agentId="notes")["items"]
        live = server.call("live.status")
    assert only["notes"] == 3 and released.finding_ids["history.note_missing gone.md"] in only["appeared"]
    assert [(check["id"], check["ok"]) for check in live["checks"]] == [("fails", False)]


def test_unsent_events_are_delivered_and_not_announced_again(released):
    gone = released.finding_ids["history.note_missing gone.md"]
    with (
        receiver(lambda path, body: (200, {})) as hook,
        Gateway(released.home, interval=3600, MEMORY_DOCTOR_MONITOR_WEBHOOK_URL=hook.url) as server,
    ):
        eventually(lambda: any(gone.encode() in body for _, _, body in hook.requests))
        eventually(lambda: len(server.call("history", agentId="notes")["items"]) == 2)
        assert gone not in server.call("history", agentId="notes")["items"][0].get("appeared", [])


def test_reading_changes_nothing(released):
    before = tree_state(released.home.state)
    for command in (["doctor", "--fail-on", "never"], ["session", "list"], ["wiki", "status"]):
        answer(released.home, *command)
    assert tree_state(released.home.state) == before


def test_a_folder_left_alone_for_over_a_year_opens(scratch):
    home, tokens, _, session_id = lay_out(scratch, age=timedelta(days=400))
    assert answer(home, "report", session_id)["agentId"] == "notes"
    assert answer(home, "audit", "verify")["ok"]
    assert not any(each.code in ("check.failed", "history.unavailable") for each in findings(home).values())
    assert answer(home, "repair", "rollback", format_1.FINISHED, "--yes")["status"] == "completed"
    assert len(answer(home, "snapshot")["snapshots"]) >= 3
    with Gateway(home) as server:
        assert server.post(request("status"), tokens["reader"]).status_code == 401
