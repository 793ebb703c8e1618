"""Asks questions that one key answers, with no Enter."""

import os
import sys
from collections.abc import Container, Iterator
from contextlib import contextmanager

from gateway.cli import progress
from memory_doctor.files import posix

QUIT = "q"
_ESCAPE, _END_OF_INPUT = "\x1b", ("", "\x04")


@contextmanager
def single_keys() -> Iterator[None]:
    settings = posix.pass_single_keys(sys.stdin.fileno())
    try:
        yield
    finally:
        posix.restore_terminal(sys.stdin.fileno(), settings)


@progress.hidden()
def ask(question: str, keys: Container[str]) -> str:
    """Wait for one of these keys, and pass over all others. The end of input is `QUIT`."""
    sys.stdout.write(f"{question} ")
    sys.stdout.flush()
    while (key := os.read(sys.stdin.fileno(), 1).decode("latin-1")) not in _END_OF_INPUT and key not in keys:
        if key == _ESCAPE:  # the letters that an arrow or Alt sends after it are no answer
            discard_typed()
    key = QUIT if key in _END_OF_INPUT else key
    sys.stdout.write(f"{key}\n")
    return key


def discard_typed() -> None:
    """Drop the keys that were typed ahead, since they were not meant for what comes now."""
    posix.discard_typed(sys.stdin.fileno())
