import dataclasses
import errno
import json
import os
import stat

import pytest

from memory_doctor.errors import Busy, NotFound, RepairDenied
from memory_doctor.files import posix
from repair_executor import Actor, RepairRequest, durable, rollback
from repair_executor.creating import execution
from repair_executor.records import workspace_lock
from repair_executor.steps import undo
from tests.support.home import serious
from tests.support.repairs import EXECUTION, Loss, files_in
from tests.support.users import NOBODY, give_away, needs_root, unprivileged


@pytest.fixture
def loss(home):
    return Loss(home)


def denial(loss, request):
    with pytest.raises(RepairDenied) as raised:
        loss.execute(request)
    assert loss.files() == loss.damaged
    return raised.value.reason


def test_23_lost_notes_come_back_and_rollback_keeps_the_edited_one(home):
    loss = Loss(home, notes=23)
    preview = json.loads(home.run("repair", "preview", "--json").stdout)
    pinned = [
        "--preview-fingerprint",
        preview["previewFingerprint"],
        "--audit-plan-fingerprint",
        preview["auditPlanFingerprint"],
    ]
    assert (
        home.run("repair", "execute", "--all", "--yes", "--execution-id", EXECUTION, *pinned).returncode == 0
    )
    assert loss.files() == loss.whole
    assert (
        "already succeeded"
        in home.run("repair", "execute", "--all", "--yes", "--execution-id", EXECUTION, *pinned).stdout
    )
    assert "stale_preview" in home.run("repair", "execute", "--all", "--yes", *pinned).stderr

    edited = home.write("notes/memory/plans/7.md", "Plan number 8.\n")
    done = home.run("repair", "rollback", EXECUTION, "--yes")
    assert done.returncode == 1 and "could not be undone in full" in done.stdout
    assert loss.files() == loss.damaged | {"memory/plans": None, "memory/plans/7.md": edited.read_bytes()}
    assert len(list((home.state / "repairs" / EXECUTION / "removed").iterdir())) == 22
    assert home.run("audit", "verify").returncode == 0


def test_a_note_gets_its_old_mode_and_a_folder_is_private_whatever_the_umask(loss):
    previous = os.umask(0o277)
    try:
        loss.execute()
    finally:
        os.umask(previous)
    modes = [
        stat.S_IMODE((loss.workspace / name).stat().st_mode) for name in ("memory/top.md", "memory/plans")
    ]
    assert modes == [0o640, 0o700]


def test_all_records_are_on_disk_before_the_first_creation(loss, monkeypatch):
    seen, create = [], execution.create
    folder = loss.home.state / "repairs" / EXECUTION
    monkeypatch.setattr(
        execution, "create", lambda *a: (seen.append((set(os.listdir(folder)), loss.audit())), create(*a))
    )
    loss.execute()
    assert seen[0][0] >= {"lock.json", "backup.json", "rollback.json", "result.json"}
    assert seen[0][1] == [("repair.execute", "unfinished")]


def test_an_execution_id_makes_a_retry_safe(loss):
    request = loss.request()
    assert loss.execute(request).status == "success"
    again = loss.execute(request)
    assert (again.status, again.no_write_performed) == ("idempotent", True)
    with pytest.raises(RepairDenied, match="another request"):
        loss.execute(dataclasses.replace(request, proposal_ids=request.proposal_ids[:1]))
    assert rollback(loss.home.state, EXECUTION, Actor.local()).status == "completed"
    assert denial(loss, request) == "execution_id_reused"


def test_each_denial_has_its_reason_and_writes_nothing(loss):
    loss.home.write("notes/MEMORY.md", "What stays.\n<<<<<<< ours\nTea.\n=======\nCoffee.\n>>>>>>> theirs\n")
    loss.damaged = files_in(loss.workspace)
    folder, child, top = loss.request().proposal_ids
    preview = loss.home.diagnose().preview()
    assert denial(loss, loss.request(preview_fingerprint="sha256:0")) == "stale_preview"
    assert denial(loss, RepairRequest((top,), None, preview.audit_plan_fingerprint)) == "stale_audit_plan"
    assert denial(loss, RepairRequest((top, "memory-repair-preview-999"))) == "unknown_proposal"
    assert denial(loss, RepairRequest((top, preview.proposals[-1].id))) == "unsupported_proposal"
    assert denial(loss, RepairRequest((child,))) == "missing_parent"
    assert loss.audit() == [("repair.execute", "denied")] * 5
    assert loss.execute(RepairRequest(("memory-repair-preview-1",))).selected_proposal_ids == [folder]


def test_an_unrelated_edit_leaves_the_fingerprints_as_they_were(loss):
    before = loss.home.diagnose().preview()
    loss.home.write("notes/MEMORY.md", "What stays, and more.\n")
    assert loss.home.diagnose().preview() == before


def test_a_damaged_or_missing_copy_is_neither_written_nor_offered(loss):
    request, diagnosis = loss.request(), loss.home.diagnose()
    copies = list((loss.home.state / "copies").iterdir())
    copies.pop().unlink()
    for copy in copies:
        copy.write_bytes(b"something else")
    with pytest.raises(RepairDenied) as raised:
        execution.execute(diagnosis.agent, request, lambda: diagnosis, loss.home.state, Actor.local())
    assert raised.value.reason == "source_unavailable"
    assert denial(loss, request) in ("unknown_proposal", "unsupported_proposal")
    diagnosis = loss.home.diagnose()
    remarks = {each.message.rpartition(". ")[2] for each in diagnosis.findings if each.area == "history"}
    assert remarks == {"No copy of it is kept.", "The kept copy of it is damaged."}
    assert diagnosis.proposals.supported == []


def test_an_unwritable_state_folder_creates_nothing(loss):
    request = loss.request()
    (loss.home.state / "repairs").write_text("in the way")
    assert denial(loss, request) == "records_unwritable"


def test_a_read_only_workspace_fails_whole_and_the_failure_is_recorded(loss, scratch):
    request = loss.request()
    loss.execute(dataclasses.replace(request, execution_id="warm-up-1"))
    rollback(loss.home.state, "warm-up-1", Actor.local())
    (loss.workspace / "memory").chmod(0o500)
    result = unprivileged(scratch, lambda: loss.execute(request))
    assert (result.status, result.no_write_performed) == ("failure", True)
    assert "EACCES" in result.reasons[0]
    (loss.workspace / "memory").chmod(0o700)
    assert loss.execute(request).reasons == result.reasons
    assert loss.files() == loss.damaged


@needs_root
def test_root_gives_creations_to_the_owner_of_the_parent(loss):
    give_away(loss.workspace)
    loss.execute()
    assert {path.stat().st_uid for path in loss.workspace.rglob("*")} == {NOBODY}
    assert serious(loss.home.diagnose()) == set()


def test_a_held_lock_is_reported_as_busy(loss, monkeypatch):
    monkeypatch.setattr(
        execution, "workspace_lock", lambda state, workspace: workspace_lock(state, workspace, 0.05)
    )
    with workspace_lock(loss.home.state, str(loss.workspace)), pytest.raises(Busy):
        loss.execute()
    assert loss.files() == loss.damaged


def test_without_an_exclusive_rename_a_file_still_ends_with_one_link(loss, monkeypatch):
    def unsupported(*arguments, exchange):
        raise OSError(errno.EINVAL, "not here")

    monkeypatch.setattr(posix, "rename", unsupported)
    assert loss.execute().status == "success"
    assert loss.files() == loss.whole


def test_rollback_keeps_a_file_that_was_replaced_by_the_same_text(loss):
    loss.execute()
    top = loss.workspace / "memory/top.md"
    loss.home.write("same", top.read_bytes(), mode=0o600).replace(top)
    assert rollback(loss.home.state, EXECUTION, Actor.local()).status == "manual-required"
    assert top.exists()


def test_rollback_keeps_a_write_that_lands_after_its_check(loss, monkeypatch):
    loss.execute()
    top, rename = loss.workspace / "memory/top.md", os.rename

    def write_first(source, *arguments, **descriptors):
        if source == "top.md":
            top.write_text("Just in time.")
        rename(source, *arguments, **descriptors)

    monkeypatch.setattr(undo.os, "rename", write_first)
    assert rollback(loss.home.state, EXECUTION, Actor.local()).status == "manual-required"
    assert top.read_text() == "Just in time."


def test_an_unknown_execution_and_a_newer_record_are_refused(loss):
    with pytest.raises(NotFound):
        rollback(loss.home.state, "never-ran", Actor.local())
    loss.execute()
    plan = loss.home.state / "repairs" / EXECUTION / "rollback.json"
    plan.write_text(plan.read_text().replace('"version":1', '"version":2'))
    with pytest.raises(durable.StateError, match="format 2"):
        rollback(loss.home.state, EXECUTION, Actor.local())
    assert loss.files() == loss.whole
