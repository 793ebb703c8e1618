"""What a user meets on Windows, or with a Python that is too old."""

import subprocess
import sys
from pathlib import Path

import pytest

from gateway import hook
from tests.support.home import PROGRAM
from tests.support.programs import program

# The standard library's own modules are loaded first, since they would look for Windows' in their turn.
AS_ON_WINDOWS = """
import os, runpy, signal, sys, pkgutil
sys.platform = "win32"
sys.modules.update(dict.fromkeys("fcntl grp pwd resource termios tty uvloop".split()))
for name in "fchmod fchown fork geteuid getuid killpg setsid O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK".split():
    delattr(os, name)
for name in "setitimer alarm ITIMER_REAL SIGALRM SIGHUP SIGKILL SIGPIPE".split():
    delattr(signal, name)
"""
COMMAND = f"runpy.run_path({str(PROGRAM)!r}, run_name='__main__')"


@pytest.mark.parametrize(
    ("start", "arguments", "code"),
    [
        (COMMAND, [], 2),
        (COMMAND, ["--help"], 2),
        (COMMAND, ["hook"], 0),
        ("runpy.run_module('gateway', run_name='__main__')", ["serve"], 2),
        (hook.command("codex").words[3], ["--host", "codex"], 0),
    ],
    ids=["bare", "help", "hook", "module", "registered hook"],
)
def test_windows_gets_one_line_that_points_to_wsl(home, start, arguments, code):
    words = [sys.executable, "-c", AS_ON_WINDOWS + start, *arguments]
    done = subprocess.run(words, env=home.variables, cwd=home.path, input="", capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert "WSL" in line and (done.returncode, done.stdout) == (code, "")


def test_make_picks_a_new_enough_python_or_says_how_to_get_one(home):
    def make(*flags):
        makefile = Path(__file__).parents[2] / "Makefile"
        words = [program("make"), "-f", makefile, *flags, ".venv/bin/python"]
        return subprocess.run(
            words, env={"PATH": home / "bin"}, cwd=home.path, capture_output=True, text=True
        )

    as_old = "import sys; sys.version_info = (3, 9, 6); exec(sys.argv[2])"
    home.write("bin/python3", f"#!/bin/sh\nexec {sys.executable} -c '{as_old}' \"$@\"\n", mode=0o755)
    refused = make()
    assert refused.returncode and "PYTHON=" in refused.stderr and "uv venv" in refused.stderr
    (home / "bin/python3.13").symlink_to(sys.executable)
    assert "python3.13 -m venv" in make("--dry-run").stdout
