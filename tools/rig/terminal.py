"""Runs a program on a terminal of its own until some text shows, and prints all the text that it drew.

It is a script, so that it can run inside the rig's namespace: `terminal.py TEXT PROGRAM [ARGUMENT…]`.
"""

import os
import pty
import re
import select
import signal
import sys
import termios
import time

_SIZE = (50, 250)
_MOST_SECONDS = 60
# How long the program goes on after the text, so that whatever it would do next is seen too.
_AFTER_SECONDS = 1.5
_WHERE_IS_THE_CURSOR, _AT_THE_TOP = b"\x1b[6n", b"\x1b[1;1R"
_CONTROLS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|.)")


def main(wanted: str, *command: str) -> None:
    child, terminal = pty.fork()
    if child == 0:
        termios.tcsetwinsize(0, _SIZE)
        os.execve(command[0], command, os.environ | {"TERM": "xterm-256color"})
    drawn, end = b"", time.monotonic() + _MOST_SECONDS
    while (left := end - time.monotonic()) > 0 and select.select([terminal], [], [], left)[0]:
        try:
            more = os.read(terminal, 1 << 16)
        except OSError:  # the program has ended
            break
        os.write(terminal, _AT_THE_TOP * more.count(_WHERE_IS_THE_CURSOR))
        drawn += more
        if wanted in _text(drawn):
            end = min(end, time.monotonic() + _AFTER_SECONDS)
    os.killpg(child, signal.SIGKILL)
    print(_text(drawn))


def _text(drawn: bytes) -> str:
    """The words, with one space between them: a program may move the cursor instead of writing one."""
    return " ".join(_CONTROLS.sub(" ", drawn.decode(errors="replace")).split())


if __name__ == "__main__":
    main(*sys.argv[1:])
