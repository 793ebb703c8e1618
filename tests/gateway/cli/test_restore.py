"""`restore`, and the way from a loss to `fix` and back, through the real command."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from tests.cases.history import GITHUB_KEY
from tests.memory_doctor.cures.test_losses import copy_path, losses, sentences, snapshot
from tests.support.claude import Claude
from tests.support.home import PROGRAM, only
from tests.support.openclaw import Claw
from tests.support.versions import kept_texts

OLD, NEW = "".join(sentences(10, 1)), "".join(sentences(10, 2))


@pytest.fixture
def claw(home):
    return Claw(home)


def record(home, path, content):
    """Write a file, take a snapshot, and return the number of its version."""
    home.write(path, content)
    snapshot(home)
    with home.service().database.reading() as connection:
        query = "SELECT max(seq) FROM versions WHERE CAST(name AS TEXT) LIKE ?"
        return connection.execute(query, (f"%{path.name}",)).fetchone()[0]


def restored(home, *arguments):
    done = home.run("restore", *arguments, "--yes", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["cures"]


def roll_back(home, cure):
    done = home.run("repair", "rollback", cure["executionId"], "--yes")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_restore_is_previewed_exact_no_loss_and_undone(home, claw):
    path, data = claw.workspace / "MEMORY.md", b"\xff\x00\r\nbinary"
    version = record(home, path, data)
    path.write_text(NEW)
    preview = home.run("restore", path, "--version", version)
    assert (preview.returncode, path.read_text()) == (0, NEW)
    assert "--yes" in preview.stdout
    (cure,) = restored(home, path, "--version", version)
    assert (path.read_bytes(), cure["applied"], cure["paths"]) == (data, True, [str(path)])
    assert kept_texts(home)["MEMORY.md"] == [data, NEW.encode(), data]
    assert not losses(claw)
    assert restored(home, path, "--version", version) == []
    roll_back(home, cure)
    assert path.read_text() == NEW


@pytest.mark.parametrize(("answer", "expected"), [("y", OLD), ("n", NEW)])
def test_a_terminal_is_asked(home, claw, answer, expected):
    path = claw.workspace / "MEMORY.md"
    version = record(home, path, OLD)
    path.write_text(NEW)
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    command = [PROGRAM, "restore", path, "--version", str(version)]
    subprocess.run(command, env=home.variables, stdin=theirs, stdout=theirs, check=True, timeout=60)
    os.close(ours), os.close(theirs)
    assert path.read_text() == expected


def test_all_of_an_agents_files_return_and_newer_ones_stay(home, claw):
    deleted = claw.write("memory/deep/tea.md", "Tea at five.\n")
    record(home, claw.workspace / "MEMORY.md", OLD)
    shutil.rmtree(deleted.parent)
    changed, newer = claw.write("MEMORY.md", NEW), claw.write("memory/newer.md", "Newer.\n")
    assert len({each["executionId"] for each in restored(home, "--at", "now")}) == 1
    assert [each.read_text() for each in (deleted, changed, newer)] == ["Tea at five.\n", OLD, "Newer.\n"]


def test_an_agent_that_has_gone_is_restored_and_goes_again_by_rollback(home):
    claude = Claude(home)
    version = record(home, claude.memory / "tea.md", OLD)
    files = {path: path.read_bytes() for path in claude.memory.iterdir()}
    shutil.rmtree(claude.memory.parent)
    snapshot(home)
    cures = restored(home, "--version", version)
    assert {path: path.read_bytes() for path in claude.memory.iterdir()} == files
    assert not losses(claude)
    roll_back(home, cures[0])
    assert losses(claude) == {"history.agent_missing"}


def test_a_key_is_masked_and_warned_of(home, claw):
    path = claw.workspace / "MEMORY.md"
    version = record(home, path, f"{OLD}- Deploy with {GITHUB_KEY}\n")
    path.write_text(OLD)
    shown = home.run("restore", path, "--version", version).stdout
    assert "brings back a key" in shown
    assert GITHUB_KEY not in shown


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("unknown", "no version 999"), ("copy", "No copy of"), ("link", "symbolic link"), ("twin", "hard link")],
)
def test_what_cannot_be_restored_is_refused_with_the_cause(home, claw, fault, cause):
    path, other = claw.workspace / "MEMORY.md", home.write("other.md", NEW)
    version = record(home, path, OLD)
    path.unlink()
    {"link": os.symlink, "twin": os.link}.get(fault, shutil.copy)(other, path)
    if fault == "copy":
        copy_path(home, OLD).unlink()
    done = home.run("restore", "MEMORY.md", "--version", 999 if fault == "unknown" else version, "--yes")
    assert done.returncode
    assert cause in done.stderr
    assert path.read_text() == other.read_text() == NEW


def test_several_agents_are_not_restored_by_time_at_once(home, claw):
    Claude(home)
    record(home, claw.workspace / "MEMORY.md", OLD)
    done = home.run("restore", "--at", "now", "--yes")
    assert (done.returncode, "--agent" in done.stderr) == (2, True)


def test_log_points_to_restore(home, claw):
    record(home, claw.workspace / "MEMORY.md", OLD)
    assert "memory-doctor restore PATH --version V" in home.run("log").stderr


@pytest.mark.parametrize("left", [None, NEW, "".join(sentences(7, 1))], ids=["missing", "shrunk", "lines"])
def test_a_loss_ends_with_fix_and_is_reported_again_after_a_rollback(home, claw, left):
    path = claw.workspace / "memory/tea.md"
    record(home, path, OLD)
    path.unlink() if left is None else path.write_text(left)
    snapshot(home)
    (code,) = losses(claw)
    finding = only(claw.diagnose(), code)
    assert "keep the change" in finding.advice
    assert ("memory-doctor fix " if left else "memory-doctor repair execute ") in finding.fix
    (cure,) = json.loads(home.run("fix", finding.id, "--yes", "--json").stdout)["cures"]
    assert path.read_text().startswith(OLD)
    assert not losses(claw)
    roll_back(home, cure)
    assert losses(claw) == {code}


@pytest.mark.parametrize("verb", ["fix", "restore"])
def test_a_deleted_file_above_the_project_comes_back(home, verb):
    claude, path = Claude(home, "code/shop"), home / "code/CLAUDE.md"
    version = record(home, path, OLD)
    path.unlink()
    arguments = ["history.note_missing"] if verb == "fix" else [path, "--version", version]
    done = home.run(verb, *arguments, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert path.read_text() == OLD
    assert not losses(claude)


def test_one_change_is_shown_or_taken_back_only_from_the_version_that_it_replaced(home, claw):
    path = claw.workspace / "memory/plan.md"
    first, second, third = (record(home, path, OLD + "- Step.\n" * count) for count in (0, 1, 2))
    assert home.run("diff", "--change", second).stdout.count("+- Step.") == 1
    with home.service().database.writing() as connection:  # as pruning does, which spares a file's first
        connection.execute("UPDATE versions SET superseded_at = recorded_at WHERE seq = ?", (first,))
        connection.execute("DELETE FROM versions WHERE seq = ?", (second,))
    refused = {
        ("diff", "--change", third): f"before {third} is no longer kept",
        ("restore", "--before", first): "no text from before",
        ("restore", "--before", third, "--at", "1d"): "or else --before",
        ("diff", "--change", third, "--version", first): "goes with neither",
        ("review", "history.shrunk/0123456789"): "may have been answered",
        ("review", "history.shrunk/0123456789", path): "not both",
    }
    for arguments, cause in refused.items():
        done = home.run(*arguments)
        assert done.returncode == 2 and cause in done.stderr
