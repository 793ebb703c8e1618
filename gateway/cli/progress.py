"""Shows on a terminal what a command is doing, once it has been silent for a second."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING

from memory_doctor.files import posix
from memory_doctor.text import printable

if TYPE_CHECKING:
    from memory_doctor import Agent

_QUIET_SECONDS = 1.0
_FRAME_SECONDS = 0.2
_IDLE = "Working"
_ERASE = "\r\x1b[K"


class _Line:
    """The line of progress. Whoever holds `lock` has the terminal."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.label, self.quiet_since, self.is_drawn = _IDLE, time.monotonic(), False

    def draw(self, frame: str) -> None:
        seconds = time.monotonic() - self.quiet_since
        if seconds >= _QUIET_SECONDS and not posix.is_in_background(sys.stderr.fileno()):
            # A line that wrapped could not be erased. Half the width allows for wide characters.
            label = self.label[: max(shutil.get_terminal_size().columns // 2, 20)]
            sys.stderr.write(f"{_ERASE}{frame} {label}, {seconds:.0f} s")
            sys.stderr.flush()
            self.is_drawn = True

    def erase(self) -> None:
        if self.is_drawn:
            sys.stderr.write(_ERASE)
            sys.stderr.flush()
            self.is_drawn = False


_line = _Line()


@contextmanager
def shown() -> Iterator[None]:
    """Show progress during the block, if standard error is a terminal."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    ended = threading.Event()

    def animate() -> None:
        for frame in cycle("|/-\\"):
            if ended.wait(_FRAME_SECONDS):
                return
            with _line.lock:
                if not ended.is_set():
                    _line.draw(frame)

    _line.quiet_since = time.monotonic()
    threading.Thread(target=animate, name="progress", daemon=True).start()
    try:
        yield
    finally:
        with hidden():
            ended.set()


@contextmanager
def hidden() -> Iterator[None]:
    """Leave the terminal to the block, which prints or asks."""
    with _line.lock:
        _line.erase()
        try:
            yield
        finally:
            _line.quiet_since = time.monotonic()


def each_of(agents: Sequence["Agent"], verb: str) -> Iterator["Agent"]:
    """Yield the agents, and name the present one in the line of progress."""
    for number, agent in enumerate(agents, 1):
        count = f" {number:,} of {len(agents):,}:" if len(agents) > 1 else ""
        _line.label = f"{verb}{count} {printable(agent.name or agent.id)}"
        yield agent
    _line.label = _IDLE
