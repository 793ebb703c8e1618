"""Kills an edit, its rollback and its recovery at every call that changes the disk, and fails each call."""

import os

import pytest

from repair_executor import recover
from repair_executor.audit.reading import verify
from repair_executor.editing import Removal
from tests.support.crashes import fail, interrupted, kill, numbers_from_afresh
from tests.support.edits import AFTER, Move, kill_after_exchange

pytestmark = pytest.mark.usefixtures("no_flushing")


def assert_settled(move):
    move.assert_no_text_is_nowhere()
    recover(move.home.state)
    audit = move.audit()
    stands = ("fix", "success") in audit and ("repair.rollback", "completed") not in audit
    assert move.files() == (move.after if stands else move.before)
    assert verify(move.home.state).ok
    assert not list(move.home.state.glob("unfinished/[!.]*"))


@pytest.mark.parametrize("interrupt", [kill, fail])
def test_an_edit_interrupted_at_any_step(home, interrupt):
    move = Move(home)
    for number in numbers_from_afresh(home):
        reached = interrupted(move.edit, number, interrupt)
        assert_settled(move)
        if not reached:
            break
    assert number > 50 and move.files() == move.after


@pytest.mark.parametrize("interrupt", [kill, fail])
def test_a_rollback_interrupted_at_any_step(home, interrupt):
    move = Move(home)
    for number in numbers_from_afresh(home):
        move.edit()
        reached = interrupted(move.roll_back, number, interrupt)
        move.assert_no_text_is_nowhere()
        if interrupt is fail:  # a step that failed is reported, and the rollback can be run again
            move.roll_back()
            assert move.files() == move.before
        assert_settled(move)
        if not reached:
            break
    assert number > 30 and move.files() == move.before


@pytest.mark.parametrize("interrupt", [kill, fail])
def test_a_recovery_interrupted_at_any_step(home, interrupt):
    move = Move(home)
    for number in numbers_from_afresh(home):
        kill_after_exchange(move.edit, 2)
        reached = interrupted(lambda: recover(move.home.state), number, interrupt)
        assert_settled(move)
        assert move.files() == move.before
        if not reached:
            break
    assert number > 15


def test_a_line_that_came_out_just_before_the_kill_goes_back(home):
    move = Move(home)
    written = move.index.read_bytes() + b"\nThe agent's.\n"
    kill_after_exchange(move.edit, 2, lambda: move.index.write_bytes(written))
    recover(home.state)
    assert move.files() == move.before | {"MEMORY.md": written}


def test_what_the_agent_appended_after_the_kill_survives_the_undoing(home):
    move = Move(home)
    kill_after_exchange(move.edit, 2)
    move.index.write_bytes(AFTER["MEMORY.md"] + b"The agent's.\n")
    recover(home.state)
    assert move.files() == move.before | {"MEMORY.md": move.before["MEMORY.md"] + b"\nThe agent's.\n"}


def test_an_edit_that_the_agent_has_built_on_is_finished(home):
    move, rewritten = Move(home), {"memory/list.md": b"To the list.\nListed.\n"}
    kill_after_exchange(move.edit, 1)
    home.write("notes/memory/list.md", rewritten["memory/list.md"])
    recover(home.state)
    assert move.files() == move.after | rewritten and move.audit()[-1] == ("fix", "success")


def test_an_edit_that_can_go_neither_way_keeps_all_text_and_says_so(home, caplog):
    move = Move(home)
    rewritten = {"memory/list.md": b"To the list.\n", "MEMORY.md": b"Newer.\n"}
    kill_after_exchange(move.edit, 1)
    for name, data in rewritten.items():
        home.write(f"notes/{name}", data)
    recover(home.state)
    assert move.files() == move.after | rewritten and move.audit()[-1] == ("fix", "partial-write")
    assert "only partly written" in caplog.text


def test_the_next_edit_first_undoes_an_interrupted_one(home):
    move = Move(home)
    kill_after_exchange(move.edit, 1)
    assert move.edit() and move.files() == move.after


@pytest.mark.parametrize("interrupt", [kill, fail])
@pytest.mark.parametrize("is_rollback", [False, True])
def test_a_removal_and_its_rollback_interrupted_at_any_step(home, interrupt, is_rollback):
    move, name = Move(home), "memory/list.md"
    without = {each: data for each, data in move.before.items() if each != name}

    def remove():
        move.edit(lambda: [Removal(move.workspace / name, move.before[name])])

    for number in numbers_from_afresh(home):
        if is_rollback:
            remove()
        reached = interrupted(move.roll_back if is_rollback else remove, number, interrupt)
        recover(home.state)
        if not reached:
            break
        if move.files() != move.before:
            assert move.files() in (without, without | {name: b""})
            move.roll_back()
        assert move.files() == move.before
    assert number > 20 and move.files() == (move.before if is_rollback else without)


def test_a_file_that_the_agent_writes_to_as_it_is_removed_stays(home, monkeypatch):
    move, rename = Move(home), os.rename
    path = move.workspace / "memory/list.md"

    def write_first(source, *arguments, **folders):
        if source == path.name:
            path.write_bytes(b"The agent's.\n")
        rename(source, *arguments, **folders)

    monkeypatch.setattr(os, "rename", write_first)
    move.edit(lambda: [Removal(path, path.read_bytes())])
    assert move.files() == move.before | {"memory/list.md": b"The agent's.\n"}
