"""Keeps out of the way of other programs that write to an agent's files."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from memory_doctor.errors import Busy
from memory_doctor.files import posix
from memory_doctor.text import printable
from repair_executor import durable, places
from repair_executor.editing.refusals import refusing

CLOSING_SECONDS = 0.25


@contextmanager
def host_locked(paths: Sequence[str]) -> Iterator[None]:
    """Hold the host's own locks. One whose file is missing is not created: the host has never taken it."""
    with ExitStack() as stack:
        for path in map(Path, paths):
            shown = printable(path.name)
            with refusing(shown), suppress(FileNotFoundError), places.parent_of(path) as parent:
                descriptor = stack.enter_context(places.opened(path.name, parent))
                if not _within(durable.LOCK_SECONDS, partial(posix.try_lock, descriptor)):
                    raise Busy(f"The agent held {shown} for {durable.LOCK_SECONDS:g} seconds. Try again.")
        yield


def wait_until_closed(name: str, parent: int) -> bool:
    """Wait a moment for every writer to close the file, and return False if one is known not to have."""
    with suppress(OSError), places.opened(name, parent) as descriptor:
        return _within(CLOSING_SECONDS, partial(posix.has_no_writer, descriptor))
    return True


def _within(seconds: float, attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True
