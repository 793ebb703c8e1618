"""Commands for the user to paste. Each is a list of arguments until it is printed."""

import os
import re
import shlex
from dataclasses import dataclass

from memory_doctor.text import printable

PROGRAM = "memory-doctor"

# The three ways in which `_quote` writes a word: bare, in single quotes, and as escaped bytes.
_WORD = r"""[A-Za-z0-9_@%+=:,./-]+|'[^']*'(?:"'"'[^']*')*|\$'(?:[ -&(-\[\]-~]|\\x[0-9a-f]{2})*'"""


@dataclass(frozen=True)
class Command:
    """A program and its arguments. `str()` gives the line for a shell, which is safe to print."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, *words: str) -> "Command":
        return cls(words)

    @classmethod
    def parse(cls, line: str) -> "Command | None":
        """Read a printed command back into the arguments that a shell would get from it.

        This is no shell parser: a line that is not quoted as `str()` quotes gives None.
        """
        if not re.fullmatch(f"(?:{_WORD})(?: (?:{_WORD}))*", line):
            return None
        return cls(tuple(map(_unquote, re.findall(_WORD, line))))

    def __str__(self) -> str:
        return " ".join(map(_quote, self.words))

    @property
    def is_explain(self) -> bool:
        return self.words[:2] == (PROGRAM, "explain")

    @property
    def needs_run_flags(self) -> bool:
        """Whether it must be told this run's folders, settings and state. All of ours must, but `explain`."""
        return self.words[:1] == (PROGRAM,) and not self.is_explain

    def with_run_flags(self, *flags: str) -> "Command":
        """Add this run's flags, such as `--state-dir`, if the command needs them."""
        return Command((*self.words, *flags)) if self.needs_run_flags else self


def agent_option(agent_id: str) -> list[str]:
    """The arguments that name an agent. With `=`, an id that starts with a dash is still read as a value."""
    return [f"--agent={agent_id}"] if agent_id.startswith("-") else ["--agent", agent_id]


def _quote(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    try:
        raw = os.fsencode(word)
    except UnicodeEncodeError:
        raw = word.encode(errors="replace")
    # ANSI-C quoting (bash, zsh) keeps the bytes exact while no control character reaches the terminal.
    spelled = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in raw)
    return f"$'{''.join(spelled)}'"


def _unquote(quoted: str) -> str:
    if quoted.startswith("$'"):
        return os.fsdecode(quoted[2:-1].encode().decode("unicode_escape").encode("latin-1"))
    return shlex.split(quoted)[0]
