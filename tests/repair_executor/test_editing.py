import errno
import fcntl
import os
import stat

import pytest

from memory_doctor.cures.cure import FileChange
from memory_doctor.errors import Busy, RepairDenied
from repair_executor import Actor, durable, places
from repair_executor.editing import edit
from repair_executor.editing.admission import gainers_first
from tests.support.edits import AFTER, BEFORE, Move
from tests.support.repairs import files_in
from tests.support.users import NOBODY, give_away, needs_root, unprivileged


@pytest.fixture
def move(home):
    return Move(home)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def refusal_of(move):
    before = move.files()
    with pytest.raises(RepairDenied) as denial:
        move.edit()
    assert move.files() == before
    return denial.value.reason, str(denial.value)


def test_an_edit_is_listed_and_the_command_line_rolls_it_back(move):
    result = move.edit()
    assert move.files() == move.after
    assert f"{result.execution_id}  success" in move.home.run("audit", "list").stdout
    printed = move.home.run("repair", "rollback", result.execution_id, "--yes").stdout
    assert f"restored {move.index}" in printed and "is undone." in printed
    assert move.files() == move.before
    assert move.roll_back().status == "not-needed"
    assert [action for action, _ in move.audit()] == ["fix", "fix", "repair.rollback", "repair.rollback"]


def test_an_empty_plan_records_nothing(move):
    assert move.edit(list) is None and move.audit() == []


@pytest.mark.parametrize(("index_mode", "note_mode"), [(0o664, 0o640), (0o600, 0o600)])
def test_modes_are_kept_and_a_new_file_is_like_its_siblings(move, index_mode, note_mode):
    move.index.chmod(index_mode)
    (move.workspace / "memory").chmod(0o750)
    (move.workspace / "memory/list.md").chmod(0o644)
    move.edit()
    assert mode_of(move.index) == index_mode
    assert mode_of(move.workspace / "memory/old") == 0o750
    assert mode_of(move.workspace / "memory/old/note.md") == note_mode


@needs_root
def test_root_keeps_the_owner(move):
    give_away(move.workspace)
    move.edit()
    assert {path.stat().st_uid for path in move.workspace.rglob("*")} == {NOBODY}


def link_file(move):
    move.index.symlink_to(move.index.rename(move.workspace / "real.md"))


def link_folder(move):
    (move.workspace / "memory").symlink_to((move.workspace / "memory").rename(move.workspace / "real"))


@pytest.mark.parametrize(
    ("spoil", "reason", "words"),
    [
        (link_file, "unsafe_target", "it is a symbolic link"),
        (link_folder, "unsafe_target", "a folder on the way"),
        (lambda move: os.link(move.index, move.workspace / "twin"), "unsafe_target", "hard link"),
        (lambda move: move.index.chmod(0o444), "read_only", "it is read-only"),
        (lambda move: move.index.write_text("Newer."), "stale_preview", "has changed"),
        (lambda move: move.index.unlink(), "stale_preview", "has changed"),
        (lambda move: move.home.write("notes/memory/old/note.md", "Mine."), "stale_preview", "has changed"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused_with_the_cause(move, spoil, reason, words):
    spoil(move)
    found, message = refusal_of(move)
    assert found == reason and words in message
    assert move.audit() == [("fix", "denied")]


def test_a_read_only_folder_is_refused(move, scratch):
    move.workspace.chmod(0o555)
    assert unprivileged(scratch, lambda: refusal_of(move))[0] == "read_only"
    move.workspace.chmod(0o755)


@needs_root
def test_a_file_of_another_owner_is_refused(move, scratch):
    chown = os.lchown
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "lchown", lambda path, *owner: path == move.index or chown(path, *owner))
        assert unprivileged(scratch, lambda: refusal_of(move))[0] == "other_owner"


@pytest.mark.parametrize(
    ("call", "number", "reason"),
    [
        ("exchange", errno.EINVAL, "exchange_unsupported"),
        ("open_new", errno.ENOSPC, "disk_full"),
        ("open_new", errno.EROFS, "read_only"),
    ],
)
def test_a_disk_that_cannot_take_the_edit_is_named(move, monkeypatch, call, number, reason):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(places, call, fail)
    assert refusal_of(move)[0] == reason
    assert move.audit() == [("fix", "intent"), ("fix", "failure")]


@pytest.mark.skipif(not hasattr(fcntl, "F_SETLEASE"), reason="only Linux tells whether a file is open")
def test_a_file_that_is_open_for_writing_is_refused(move):
    with move.index.open("ab"):
        assert refusal_of(move)[0] == "file_in_use"


def test_a_line_appended_at_the_last_moment_stays_and_all_is_taken_back(move, monkeypatch):
    exchange = places.exchange

    def append_first(aside, name, parent):
        if name == "MEMORY.md":
            with move.index.open("ab") as index:
                index.write(b"\nThe agent's.\n")
        exchange(aside, name, parent)

    monkeypatch.setattr(places, "exchange", append_first)
    with pytest.raises(RepairDenied, match="has changed since"):
        move.edit()
    assert move.index.read_bytes().count(b"The agent's.") == 2  # one into the old file, one into the new
    assert move.files() | {"MEMORY.md": BEFORE["MEMORY.md"]} == move.before


def test_hermes_own_lock_is_held_while_planning_and_waited_for(home, monkeypatch):
    store = home.write(".hermes/memories/MEMORY.md", "One.")
    lock = home.write(".hermes/memories/MEMORY.md.lock", "")
    agent = home.service().agent()
    monkeypatch.setattr(durable, "LOCK_SECONDS", 0.05)
    with lock.open() as hermes:

        def plan():
            with pytest.raises(BlockingIOError):
                fcntl.flock(hermes, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return [FileChange(store, b"One.", b"Two.")]

        edit(agent, plan, home.state, Actor.local())
        fcntl.flock(hermes, fcntl.LOCK_EX)
        with pytest.raises(Busy, match=r"MEMORY\.md\.lock"):
            edit(agent, plan, home.state, Actor.local())
    assert files_in(store.parent) == {"MEMORY.md": b"Two.", "MEMORY.md.lock": b""}


def test_a_file_that_both_gains_and_loses_goes_between_the_others(scratch):
    first = FileChange(scratch / "c", b"a long line that is dropped\n", b"two\n")
    second = FileChange(scratch / "b", b"two\n", b"the first\n")
    third = FileChange(scratch / "a", b"the first\n", b"a pointer that is longer than anything else\n")
    assert gainers_first([third, second, first]) == [first, second, third]


@pytest.mark.parametrize("name", list(AFTER))
def test_a_rollback_undoes_nothing_while_one_file_has_changed(move, name):
    move.edit()
    (move.workspace / name).write_bytes(b"Newer.\n")
    result = move.roll_back()
    assert result.status == "manual-required" and f"{name} has changed" in result.reasons[0]
    assert move.files() == move.after | {name: b"Newer.\n"}
    (move.workspace / name).write_bytes(AFTER[name])
    assert move.roll_back().status == "completed" and move.files() == move.before


def test_edits_on_top_of_each_other_are_rolled_back_in_turn(move):
    first, note = move.edit(), "memory/old/note.md"
    second = move.edit(lambda: [FileChange(move.workspace / note, AFTER[note], b"Other.\n")])
    assert [move.roll_back(each.execution_id).status for each in (second, first)] == ["completed"] * 2
    assert move.files() == move.before


def test_forget_erases_the_undo_record_and_a_rollback_says_so(move):
    move.edit()
    assert move.home.service().forget(move.index).copies
    assert not any(b"Stays." in (data or b"") for data in files_in(move.home.state).values())
    assert "`forget` has erased it" in move.home.run("repair", "rollback", move.only_id(), "--yes").stdout
    assert move.files() == move.after
