"""Runs the command in a process that is forked from one that has imported it already.

A fresh interpreter spends most of a short command on imports. Tests of the launcher and of what a command
imports use `Home.shell` or `PROGRAM`, which start one.
"""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gateway.cli
from gateway.cli.main import main

_FORKS = multiprocessing.get_context("forkserver")
_COMMANDS = [module.name for module in pkgutil.iter_modules(gateway.cli.__path__, "gateway.cli.")]
_FORKS.set_forkserver_preload(
    [__name__, "pytest", "filelock", "yaml", "gateway.operations.snapshots", *_COMMANDS]
)


def run_warm(command, variables, folder, seconds):
    with tempfile.TemporaryDirectory() as outputs:
        streams = [Path(outputs, name) for name in ("stdout", "stderr")]
        process = _FORKS.Process(target=_become, args=(command, variables, folder, streams))
        process.start()
        process.join(seconds)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(command, seconds)
        return subprocess.CompletedProcess(command, process.exitcode, *(each.read_text() for each in streams))


def _become(command, variables, folder, streams):
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = command
    main()
