"""Writes long output: through the user's pager on a terminal, and otherwise straight out."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from gateway.cli import progress
from memory_doctor.errors import InvalidInput
from memory_doctor.files import posix
from memory_doctor.text import printable

# The shell's exit status for a command that it cannot find.
_NOT_FOUND = 127


def page(lines: Iterable[str]) -> None:
    """Print lines that are safe for a terminal. An error before the first line starts no pager."""
    encoded = (f"{line}\n".encode(sys.stdout.encoding, "backslashreplace") for line in lines)
    first = next(encoded, None)
    if first is None:
        return
    pager = os.environ.get("PAGER", "less" if shutil.which("less") else "")
    if sys.stdout.isatty() and pager.strip() and os.environ.get("TERM") != "dumb":
        _run_pager(pager, chain([first], encoded))
    else:
        write_bytes(chain([first], encoded))


@progress.hidden()
def write_bytes(chunks: Iterable[bytes]) -> None:
    """Write to standard output. If its reader has gone, end quietly by SIGPIPE, as other tools do."""
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)


@progress.hidden()
def _run_pager(pager: str, chunks: Iterable[bytes]) -> None:
    # With FRX, less shows colours, and leaves at once when everything fits on the screen.
    variables = {"LESS": "FRX", **os.environ}
    if posix.user_behind(os.path.expanduser("~")):
        variables["LESSHISTFILE"] = "-"
    # Without the trap, Ctrl-C would end the shell and leave the pager behind.
    process = subprocess.Popen(f"trap : INT; {pager}", shell=True, stdin=subprocess.PIPE, env=variables)
    assert process.stdin
    try:
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.writelines(chunks)
    finally:
        # Ctrl-C is the pager's from here on. Leaving before it would hand the shell a raw terminal.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        process.wait()
        signal.signal(signal.SIGINT, interrupt)
    if process.returncode == _NOT_FOUND:
        raise InvalidInput(f"The pager '{printable(pager)}' was not found. Change or unset PAGER.")
