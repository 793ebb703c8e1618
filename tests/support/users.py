"""Runs part of a test as a user whom permissions bind."""

import os
import pickle
import traceback

import pytest

from memory_doctor.catalog import all_codes

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can give a file to another user")


def give_away(folder, user=NOBODY):
    for path in [folder, *folder.rglob("*")]:
        os.lchown(path, user, user)


def unprivileged(scratch, action):
    """The result of `action()`. Under root it runs in a child, as `nobody`, who is given `scratch`."""
    if not IS_ROOT:
        return action()
    give_away(scratch)
    _import_while_allowed()
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            outcome = pickle.dumps((True, action()))
        except BaseException:
            outcome = pickle.dumps((False, traceback.format_exc()))
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(outcome)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        succeeded, result = pickle.load(pipe)
    os.waitpid(child, 0)
    assert succeeded, result
    return result


def _import_while_allowed():
    """The interpreter and the checkout may lie where `nobody` cannot read them."""
    import encodings.utf_8_sig
    import encodings.utf_16_le  # noqa: F401

    import yaml  # noqa: F401

    all_codes()
