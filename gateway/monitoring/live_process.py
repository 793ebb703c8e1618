"""Runs one live check: no shell, a deadline, bounded output, and nothing left running afterwards."""

import os
import selectors
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.files import posix

# Everything else is withheld: the gateway's environment may hold tokens and providers' keys.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_KEPT_LINES = 100
_LONGEST_LINE_BYTES = 4096
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 0.2


class Stopped(Exception):
    """The gateway is shutting down, so the check's result would mean nothing."""


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    how: str
    # The last lines of standard output, then those of standard error.
    output: str = ""


class _Tail:
    def __init__(self) -> None:
        self._lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._open = b""

    def feed(self, chunk: bytes) -> None:
        """Add output. An overlong line keeps its start, since a key is recognised and masked by its start."""
        *whole, rest = (self._open + chunk).replace(b"\r", b"\n").split(b"\n")
        self._lines.extend(line[:_LONGEST_LINE_BYTES] for line in whole if line.strip())
        self._open = rest[:_LONGEST_LINE_BYTES]

    def text(self) -> str:
        return b"\n".join([*self._lines, self._open]).decode(errors="replace")


def run_check(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float, stop: threading.Event
) -> CheckResult:
    program = sys.executable if command[0] in ("python", "python3") else command[0]
    try:
        child = subprocess.Popen(
            [program, *command[1:]],
            cwd=folder,
            env={name: variables[name] for name in _INHERITED if name in variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return CheckResult(False, f"could not run: {type(error).__name__}: {error}")
    with child:
        try:
            output = _watch(child, time.monotonic() + seconds, stop)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                posix.kill_group(child.pid)
    if output is None:
        return CheckResult(False, f"timed out after {seconds:g} seconds")
    return CheckResult(child.returncode == 0, f"exited {child.returncode}", output)


def _watch(child: "subprocess.Popen[bytes]", deadline: float, stop: threading.Event) -> str | None:
    """Wait for the child to end, and return its output, or None if the deadline passes first."""
    tails = [_Tail(), _Tail()]
    with selectors.DefaultSelector() as selector:
        for stream, tail in zip((child.stdout, child.stderr), tails, strict=True):
            selector.register(stream or 0, selectors.EVENT_READ, tail)
        while selector.get_map() or child.poll() is None:
            if stop.is_set():
                raise Stopped
            if child.poll() is not None:  # a process that it left behind may hold the pipes open
                deadline = min(deadline, time.monotonic() + _DRAIN_SECONDS)
            if time.monotonic() > deadline:
                break
            for key, _ in selector.select(_POLL_SECONDS):
                if chunk := os.read(key.fd, 65536):
                    key.data.feed(chunk)
                else:
                    selector.unregister(key.fileobj)
    return None if child.poll() is None else "\n".join(tail.text() for tail in tails)
