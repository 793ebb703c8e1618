"""Remembers when something last happened, as the date of an empty file, for which a full disk has room."""

import os
import time

from gateway.hook import files
from memory_doctor.files import posix


def is_recent(moment: float) -> bool:
    """Whether it was within a day. Either way, or a clock that had run fast would put things off for long."""
    return abs(time.time() - moment) < files.DAY_SECONDS


def when(path: str) -> float | None:
    """The time of the mark, or None if there is none."""
    return max((os.lstat(each).st_mtime for each in _places(path) if os.path.lexists(each)), default=None)


def put(path: str) -> None:
    for place in _places(path):
        try:
            descriptor = files.open_private(place)
            os.utime(descriptor, (time.time(), time.time()))
            os.close(descriptor)
        except OSError:
            continue
        for other in set(_places(path)) - {place}:
            files.remove(other)
        return


def clear(path: str) -> None:
    for place in _places(path):
        files.remove(place)


def take_daily_turn(path: str) -> bool:
    """Say whether a day has passed since this last said yes."""
    last = when(path)
    if last is not None and is_recent(last):
        return False
    put(path)
    return True


def _places(path: str) -> tuple[str, str]:
    """The path, and its stand-in for when the state folder cannot be written at all."""
    name = f"memory-doctor-{posix.user_id()}-{files.checksum(path):08x}"
    return path, os.path.join(os.environ.get("TMPDIR") or "/tmp", name)
