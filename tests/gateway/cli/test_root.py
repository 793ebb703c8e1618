"""Root, with a user's HOME, leaves nothing of its own there."""

import os
import re
import sys

import pytest

from memory_doctor.files import posix
from tests.support.gateway import Gateway
from tests.support.hook import CUT_INDEX, Hooked
from tests.support.users import NOBODY, give_away, needs_root, unprivileged

pytestmark = needs_root


@pytest.fixture
def claude(home):
    """A user's project, with the state folder in its usual place."""
    del home.variables["MEMORY_DOCTOR_STATE_DIR"]
    home.state = home / ".local/state/memory-doctor"
    claude = Hooked(home)
    claude.write("MEMORY.md", CUT_INDEX)
    give_away(home.path)
    return claude


def roots_in(folder):
    return [path for path in folder.rglob("*") if 0 in (path.lstat().st_uid, path.lstat().st_gid)]


def test_commands_and_the_hook_leave_everything_to_the_user(home, claude):
    claude.run()
    (claude.memory / "deploys.md").unlink()
    for line in (
        "repair execute --agent my_app --all --yes",
        "fix load.truncated --yes",
        "undo --yes",
        "wiki rebuild --agent my_app",
        "token issue --scope operator.read",
    ):
        done = home.run(*line.split())
        assert done.returncode == 0, done.stdout + done.stderr
        assert roots_in(home.path) == []
    assert {"audit", "copies", "hook", "locks", "repairs", "wiki"} <= set(os.listdir(home.state))


def test_the_user_can_go_on_where_root_left_off(home, claude):
    assert home.run("fix", "load.truncated", "--yes").returncode == 0
    assert roots_in(home.path) == []
    assert all(path.stat().st_mode & 0o077 == 0 for path in (home / ".local", *home.state.iterdir()))
    assert unprivileged(home.mkdir("unused"), lambda: bool((home.state / "history.sqlite").read_bytes()))


@pytest.mark.parametrize("is_apart", [False, True], ids=["state in the home", "state apart"])
def test_a_gateway_keeps_its_records_in_roots_own_home(home, claude, scratch, is_apart):
    own = scratch / "root"
    # In place of the real one's.
    start = (
        "import pwd; from gateway.cli.main import main; "
        f"pwd.getpwnam = lambda name: pwd.struct_passwd((name, '', 0, 0, '', {str(own)!r}, '')); main()"
    )
    home.state = scratch / "apart" if is_apart else home.state
    command = [sys.executable, "-c", start]
    with Gateway(home, "--state-dir", str(home.state), command=command, interval=1) as gateway:
        launcher, name = re.search(r"~root/(\S+) --gateway (\w+)", gateway.log).groups()
        assert (own / launcher).exists()
        listed = home._spawn([*command, "--gateway", name, "token", "list"], {})
        assert "operator.admin" in listed.stdout, listed.stderr
    assert roots_in(home.path) == [] and not (home / ".cache").exists()
    assert (home.state / "token-key.json").stat().st_uid == (0 if is_apart else NOBODY)


def test_setup_runs_the_host_as_the_user(home, claude):
    host = home.write("bin/claude", '#!/bin/sh\n: >> "$HOME/.claude/written-by-the-host"\n', mode=0o755)
    give_away(home.path)
    done = home.run("setup", "--yes", PATH=f"{host.parent}:{home.variables['PATH']}")
    assert (home / ".claude/written-by-the-host").exists(), done.stdout + done.stderr
    assert roots_in(home.path) == []


def test_a_file_that_root_finds_in_a_users_folder_is_not_given_away(home, claude, scratch):
    own = home.write(scratch / "roots-own", "Private.")
    (home / "log").symlink_to(own)
    os.close(posix.open_private(home / "log", os.O_RDONLY))
    assert own.stat().st_uid == 0
