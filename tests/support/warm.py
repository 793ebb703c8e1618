"""Runs the command in a process that is forked from one that has imported it already.

A fresh interpreter spends most of a short command, and of a gateway's start, on imports. Tests of the
launcher and of what a command imports use `PROGRAM`, or `Home.shell` with more than a plain command,
which start one.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from gateway.cli.main import main

_STREAMS = ((0, "r", -1, "surrogateescape"), (1, "w", -1, "surrogateescape"), (2, "w", 1, "backslashreplace"))
_PRELOAD = "tests.support.preload"
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([_PRELOAD])


class WarmProcess:
    """The running command, with the methods of `subprocess.Popen`. Its output is added to these two files.

    The command is the program with its arguments, or `python -c` with code and its arguments.
    """

    def __init__(self, command, variables, folder, stdout, stderr, stdin=os.devnull):
        self._command = list(map(str, command))
        self._process = _FORKS.Process(
            target=_become, args=(self._command, variables, folder, (stdin, stdout, stderr)), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._command, seconds)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):  # it has ended, and word of that is on its way
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _outputs():
    """One folder for all runs, since a hook notices a new one beside those that its project lies in."""
    return tempfile.TemporaryDirectory(prefix="md-output-")


def run_warm(command, variables, folder, seconds, given="", read=Path.read_text):
    with tempfile.TemporaryDirectory(dir=_outputs().name) as outputs:
        stdin, *streams = (Path(outputs, name) for name in ("stdin", "stdout", "stderr"))
        stdin.write_text(given)
        process = WarmProcess(command, variables, folder, *streams, stdin if given else os.devnull)
        try:
            status = process.wait(seconds)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, *map(read, streams))


def _become(command, variables, folder, streams):
    assert _PRELOAD in sys.modules, "the fork server hides why it could not import this"
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    os.chdir(folder)
    for number, path in enumerate(streams):
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY
        os.dup2(descriptor := os.open(path, flags | os.O_NOCTTY), number)
        if descriptor != number:
            os.close(descriptor)
    # Made anew, to be buffered as an interpreter would buffer these files.
    sys.stdin, sys.stdout, sys.stderr = (
        open(number, mode, buffering, "utf-8", errors, closefd=False)  # noqa: SIM115
        for number, mode, buffering, errors in _STREAMS
    )
    if command[1:2] == ["-c"]:
        sys.argv = ["-c", *command[3:]]
        exec(command[2], {"__name__": "__main__"})
    else:
        sys.argv = command
        main()
