"""Commands for the user to paste."""

import os
import shlex
from collections.abc import Iterable

from memory_doctor.text import printable

PROGRAM = "memory-doctor"


def shell_command(words: Iterable[str]) -> str:
    return " ".join(_shell_word(word) for word in words)


def _shell_word(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    try:
        raw = os.fsencode(word)
    except UnicodeEncodeError:
        raw = word.encode(errors="replace")
    # ANSI-C quoting (bash, zsh) keeps the bytes exact while no control character reaches the terminal.
    spelled = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in raw)
    return f"$'{''.join(spelled)}'"
