"""No edit lets anyone read what they could not, and a file that comes back is open to whom it was."""

import os
import shutil
import struct
import sys

import pytest

from memory_doctor.cures.cure import FileChange
from memory_doctor.files.access import Access
from tests.memory_doctor.cures.test_losses import sentences, snapshot
from tests.support.claude import Claude
from tests.support.edits import BEFORE, Move
from tests.support.openclaw import Claw
from tests.support.users import NOBODY, needs_root, unprivileged

TEXT = "".join(sentences(6, 1))
TEAM, STRANGER, FRIEND = 4242, 4343, 4444
needs_lists = pytest.mark.skipif(sys.platform != "linux", reason="access lists are read on Linux only")


def let_read(path, user, kind="access"):
    """Do as `setfacl --set u::rw,u:USER:r,g::-,m::r,o::-` does."""
    nobody = 2**32 - 1
    entries = [(0x1, 6, nobody), (0x2, 4, user), (0x4, 0, nobody), (0x10, 4, nobody), (0x20, 0, nobody)]
    packed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)
    os.setxattr(path, f"system.posix_acl_{kind}", packed)


def share_with_team(path):
    os.chown(path, -1, TEAM)
    path.chmod(0o640)


def succeed(home, *arguments):
    done = home.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr


@needs_root
@needs_lists
@pytest.mark.parametrize("has_own_list", [False, True])
def test_an_edit_and_its_archive_take_nothing_from_the_folders_list(home, has_own_list):
    claude = Claude(home)
    index = claude.write(
        "MEMORY.md", "- [Deploys](deploys.md) — when\n" + "".join(f"- Fact {n}.\n" for n in range(300))
    )
    share_with_team(index)
    if has_own_list:
        let_read(index, FRIEND)
    before, text = Access.of(index), index.read_bytes()
    let_read(claude.memory, STRANGER, "default")
    succeed(home, "fix", "load.truncated", "--yes")
    (archive,) = claude.memory.glob("*archive*")
    assert Access.of(index) == Access.of(archive) == before and bool(before.acl) == has_own_list
    succeed(home, "undo", "--yes")
    assert (Access.of(index), index.read_bytes()) == (before, text)


@needs_root
def test_text_from_files_of_two_groups_is_for_neither(home):
    move = Move(home)
    share_with_team(move.index)
    (move.workspace / "memory/list.md").chmod(0o640)
    move.edit()
    assert Access.of(move.workspace / "memory/old/note.md").mode == 0o600


def test_text_that_leaves_a_closed_folder_stays_private(home):
    move, name = Move(home), "memory/list.md"
    (move.workspace / "memory").chmod(0o700)
    moved = FileChange(move.workspace / "archive.md", None, BEFORE[name])
    move.edit(lambda: [moved, FileChange(move.workspace / name, BEFORE[name], b"")])
    assert Access.of(moved.path).mode == 0o600


def test_a_copy_of_a_private_file_is_private(home):
    claw = Claw(home)
    (claw.workspace / "MEMORY.md").unlink()
    home.write(claw.workspace / "memory.md", TEXT, mode=0o600)
    succeed(home, "fix", "load.shadowed", "--yes")
    assert Access.of(claw.workspace / "MEMORY.md").mode == 0o600


@pytest.fixture
def note(home):
    """A new note beside a private one."""
    claw = Claw(home)
    (claw.workspace / "memory/2026-01-05.md").chmod(0o600)
    snapshot(home)
    path = claw.write("memory/tea.md", TEXT)
    snapshot(home)
    return path


def version_of(home, path):
    service = home.service()
    return service.changes(service.locate(str(path), service.agents())).items[-1].version


def lose_and_restore(home, path, way):
    path.unlink()
    snapshot(home)
    words = {
        "fix": ["fix", "history.note_missing", "--yes"],
        "restore": ["restore", path, "--version", version_of(home, path), "--yes"],
        "review": ["review", "--revert"],
        "repair": ["repair", "execute", "--all", "--yes"],
    }
    succeed(home, *words[way])
    assert path.read_text() == TEXT


@pytest.mark.parametrize("way", ["fix", "restore", "review", "repair"])
def test_a_deleted_note_gets_the_mode_that_it_last_had(home, note, way):
    note.chmod(0o664)
    succeed(home, "review", "--keep")
    lose_and_restore(home, note, way)
    assert Access.of(note).mode == 0o664


def test_the_mode_outlives_the_store(home, note):
    note.chmod(0o604)
    snapshot(home)
    (home.state / "history.sqlite").unlink()
    lose_and_restore(home, note, "repair")
    assert Access.of(note).mode == 0o604


@needs_root
@needs_lists
@pytest.mark.parametrize("has_own_list", [False, True])
def test_a_deleted_note_gets_its_group_and_list_and_not_the_folders(home, note, has_own_list):
    share_with_team(note)
    if has_own_list:
        let_read(note, FRIEND)
    before = Access.of(note)
    snapshot(home)
    let_read(note.parent, STRANGER, "default")
    lose_and_restore(home, note, "repair")
    assert Access.of(note) == before


def test_a_gone_agents_notes_get_their_modes_in_private_folders(home, note):
    note.chmod(0o640)
    snapshot(home)
    shutil.rmtree(note.parent.parent)
    succeed(home, "fix", "workspace.missing", "--yes")
    assert (Access.of(note).mode, Access.of(note.parent).mode) == (0o640, 0o700)


@needs_root
@pytest.mark.parametrize(("mode", "left"), [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_a_group_that_cannot_be_kept_gives_its_rights_to_no_other(scratch, mode, left):
    def create():
        with (scratch / "note.md").open("x") as file:
            Access(mode, TEAM).give_to(file.fileno())

    unprivileged(scratch, create)
    assert Access.of(scratch / "note.md") == Access(left, NOBODY)


@needs_root
@needs_lists
@pytest.mark.parametrize("has_own_list", [False, True])
def test_undoing_a_removal_gives_the_file_back_to_whom_it_was_open(home, note, has_own_list):
    os.chown(note, NOBODY, -1)
    share_with_team(note)
    if has_own_list:
        let_read(note, FRIEND)
    before = Access.of(note)
    let_read(note.parent, STRANGER, "default")
    succeed(home, "review", note, "--revert")
    assert not note.exists()
    succeed(home, "undo", "--yes")
    assert (Access.of(note), note.stat().st_uid, note.read_text()) == (before, NOBODY, TEXT)
