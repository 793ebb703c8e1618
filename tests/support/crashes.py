"""Kills the executor at one of the system calls that change the disk, or fails that call.

The calls are wrapped from outside, in a forked child. The product has no hook for it.
"""

import errno
import itertools
import os
import shutil
import signal
from contextlib import suppress

from memory_doctor.errors import DoctorError
from memory_doctor.files import posix

CHANGING = ("write", "fsync", "mkdir", "rename", "replace", "link", "unlink", "rmdir", "symlink")
NOT_REACHED = 3


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fail():
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupted(action, number, interrupt):
    """Whether the action got as far as its call of that number."""
    child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, NOT_REACHED, -signal.SIGKILL), "an error other than a DoctorError escaped"
        return status != NOT_REACHED
    calls, status = itertools.count(), 1
    try:

        def wrapped(function):
            return lambda *a, **k: interrupt() if next(calls) == number else function(*a, **k)

        os.fsync = lambda descriptor: None  # a kill, unlike a power cut, loses nothing that was written
        for name in CHANGING:
            setattr(os, name, wrapped(getattr(os, name)))
        posix.rename = wrapped(posix.rename)
        with suppress(DoctorError):
            action()
        status = 0 if next(calls) > number else NOT_REACHED
    finally:
        os._exit(status)


def numbers_from_afresh(home):
    """Count from 0, and put the home and the state folder back as they are now for each next number."""
    saved = {folder: folder.with_suffix(".saved") for folder in (home.path, home.mkdir(home.state))}
    for folder, copy in saved.items():
        shutil.copytree(folder, copy)
    for number in itertools.count():
        yield number
        for folder, copy in saved.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
