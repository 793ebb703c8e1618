"""Kills a real process partway through its work on the store. The product has no hook for it."""

import itertools
import os
import signal
import sqlite3

_CHANGING = ("write", "fsync", "mkdir", "replace", "link", "unlink", "ftruncate")


def killed_at(step, action):
    """Run the action in a child that is killed at this step, and return whether it got that far.

    A step is an SQL statement, or a system call that changes the disk.
    """
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), "the action failed"
        return status != 0
    steps, status, connect = itertools.count(), 1, sqlite3.connect

    def count(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(function):
        return lambda *arguments, **options: count() or function(*arguments, **options)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        # So that pages reach the file before the commit, as in a large store.
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(count)
        return connection

    try:
        sqlite3.connect = traced
        for name in _CHANGING:
            setattr(os, name, counted(getattr(os, name)))
        action()
        status = 0
    finally:
        os._exit(status)
