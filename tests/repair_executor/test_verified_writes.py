"""Edits and rollbacks on mounts that report success for what they have not done."""

import os

import pytest

from memory_doctor.errors import RepairDenied
from memory_doctor.files import posix
from repair_executor import durable, places, recover
from tests.support.edits import AFTER, BEFORE, Move, kill_after_exchange

pytestmark = pytest.mark.usefixtures("no_flushing")


@pytest.fixture
def move(home):
    return Move(home)


def plain_rename(one, other, parent, *, exchange):
    os.rename(one, other, src_dir_fd=parent, dst_dir_fd=parent)


def no_exchange(one, other, parent, *, exchange):
    if not exchange:
        plain_rename(one, other, parent, exchange=False)


@pytest.mark.parametrize("rename", [plain_rename, no_exchange])
def test_an_edit_is_refused_before_any_file_is_touched(move, monkeypatch, rename):
    inode = move.index.stat().st_ino
    monkeypatch.setattr(posix, "rename", rename)
    with pytest.raises(RepairDenied, match=r"cannot exchange two files.*Nothing was changed") as denial:
        move.edit()
    assert denial.value.reason == "exchange_unsupported"
    assert move.files() == move.before and move.index.stat().st_ino == inode


@pytest.mark.parametrize("rename", [plain_rename, no_exchange])
def test_a_rollback_is_refused_and_says_where_the_originals_are(move, monkeypatch, rename):
    move.edit()
    with monkeypatch.context() as mount:
        mount.setattr(posix, "rename", rename)
        result = move.roll_back()
    assert result.status == "failed" and move.files() == move.after
    assert "cannot exchange two files" in result.reasons[0] and "/replaced" in result.reasons[0]
    assert move.roll_back().status == "completed" and move.files() == move.before


def test_an_edit_that_a_plain_rename_got_through_is_really_undone(move, monkeypatch):
    exchange = places.exchange

    def only_scratch_files(one, other, parent):
        exchange(one, other, parent) if other != "MEMORY.md" else plain_rename(
            one, other, parent, exchange=True
        )

    with monkeypatch.context() as mount:
        mount.setattr(places, "exchange", only_scratch_files)
        assert move.edit() and move.files() == move.after
    assert move.roll_back().status == "completed" and move.files() == move.before


@pytest.mark.parametrize("exchanges", [1, 2])
def test_an_interrupted_edit_is_undone_though_its_temporary_files_were_deleted(move, exchanges):
    kill_after_exchange(move.edit, exchanges)
    for path in list(move.workspace.rglob(".memory-doctor-*")):
        path.unlink()
    recover(move.home.state)
    move.assert_no_text_is_nowhere()
    assert move.roll_back().status == "completed" and move.files() == move.before


def test_a_write_that_loses_bytes_is_noticed_before_the_exchange(move, monkeypatch):
    write_all = durable.write_all
    monkeypatch.setattr(
        durable,
        "write_all",
        lambda to, data: write_all(to, data[:-3] if data == AFTER["MEMORY.md"] else data),
    )
    with pytest.raises(RepairDenied, match="reads back otherwise"):
        move.edit()
    assert move.files() == move.before


def test_a_rollback_whose_bytes_did_not_arrive_is_not_completed(move, monkeypatch):
    move.edit()
    exchange = places.exchange

    def garbling(one, other, parent):
        exchange(one, other, parent)
        if other == "MEMORY.md":
            move.index.write_bytes(bytes(len(BEFORE["MEMORY.md"])))

    monkeypatch.setattr(places, "exchange", garbling)
    result = move.roll_back()
    assert result.status == "manual-required" and "MEMORY.md does not have its original" in result.reasons[0]
    assert move.files()["memory/old/note.md"] == AFTER["memory/old/note.md"]
    assert move.audit()[-1] == ("repair.rollback", "manual-required")


def test_a_new_file_replaces_nothing_where_the_flag_is_ignored(scratch, monkeypatch):
    monkeypatch.setattr(posix, "rename", plain_rename)
    (scratch / "new").write_text("Ours.")
    (scratch / "note.md").write_text("The agent's.")
    with places.parent_of(scratch / "new") as parent, pytest.raises(FileExistsError):
        places.publish("new", "note.md", parent)
    assert (scratch / "note.md").read_text() == "The agent's."
