"""Runs the command in a process that is forked from one that has imported it already.

A fresh interpreter spends most of a short command, and of a gateway's start, on imports. Tests of the
launcher and of what a command imports use `Home.shell` or `PROGRAM`, which start one.
"""

import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import gateway.cli
from gateway.cli.main import main

_FORKS = multiprocessing.get_context("forkserver")
_COMMANDS = [module.name for module in pkgutil.iter_modules(gateway.cli.__path__, "gateway.cli.")]
_SERVER = [
    "gateway.server.http.app",
    "gateway.server.http.listener",
    "gateway.client",
    "gateway.monitoring.passes",
    "uvloop",
]
_FORKS.set_forkserver_preload([__name__, "pytest", "filelock", "yaml", *_COMMANDS, *_SERVER])


class WarmProcess:
    """The running command, with the methods of `subprocess.Popen`. Its output is added to these two files."""

    def __init__(self, command, variables, folder, stdout, stderr):
        self._command = list(map(str, command))
        self._process = _FORKS.Process(
            target=_become, args=(self._command, variables, folder, (stdout, stderr)), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds):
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


def run_warm(command, variables, folder, seconds):
    with tempfile.TemporaryDirectory() as outputs:
        streams = [Path(outputs, name) for name in ("stdout", "stderr")]
        process = WarmProcess(command, variables, folder, *streams)
        try:
            status = process.wait(seconds)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, *(each.read_text() for each in streams))


def _become(command, variables, folder, streams):
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = command
    main()
