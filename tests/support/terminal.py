"""The real command on a real terminal, which a test reads and types into."""

import os
import pty
import re
import select
import termios

from tests.support.home import PROGRAM
from tests.support.warm import WarmProcess


def _as_it_stays(printed):
    """The text without the lines of progress that have been erased again."""
    return re.sub(r"\r\x1b\[K([|/\\-] [^\r\n]*, \d+ s(?=\r\x1b))?", "", printed.decode()).replace(
        "\r\n", "\n"
    )


class Terminal:
    def __init__(self, home, *arguments, folder=None):
        self._ours, self._theirs = pty.openpty()
        self._settings = termios.tcgetattr(self._theirs)
        streams = [os.ttyname(self._theirs)] * 3
        variables = home.variables | {"NO_COLOR": "1"}
        self._process = WarmProcess([PROGRAM, *arguments], variables, folder or home.path, *streams)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)
        os.close(self._theirs)

    def until(self, words="[?] "):
        """What is printed up to these words, by default the end of `review`'s next question."""
        while words.encode() not in self._unread:
            assert self._read_more(), self._unread.decode()
        shown, found, self._unread = self._unread.partition(words.encode())
        return _as_it_stays(shown + found)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def answer(self, keys, words="[?] "):
        """Wait for a question and answer it. Returns what was shown before it."""
        shown = self.until(words)
        self.type(keys)
        return shown

    def end(self, status=0):
        """What is printed until the command exits, which must leave the terminal as it found it."""
        while self._read_more():
            pass
        assert self._process.poll() == status, self._unread.decode()
        assert termios.tcgetattr(self._theirs) == self._settings
        return _as_it_stays(self._unread)

    def _read_more(self):
        for _ in range(3000):
            has_ended = self._process.poll() is not None
            if select.select([self._ours], [], [], 0.02)[0]:
                self._unread += os.read(self._ours, 65536)
                return True
            if has_ended:
                break
        return False
