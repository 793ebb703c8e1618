"""Writes to the terminal. Text from a host must have passed through `printable` before it gets here."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import typer

from gateway.cli import progress

if TYPE_CHECKING:
    from memory_doctor.models.base import Payload


EXIT_FAULT = 1
EXIT_USAGE = 2
_JSON_PIECES_AT_ONCE = 10_000

# By a gateway's name, the script that runs its installation, where `memory-doctor` may not be on the PATH.
launchers: dict[str, str] = {}


def say(*lines: str) -> None:
    """Print lines. A command in them that is addressed to a gateway starts with that gateway's launcher."""
    _write("".join(f"{line}\n" for line in lines))


def _write(text: str) -> None:
    with progress.hidden():
        sys.stdout.write(_with_launchers(text))


def _with_launchers(text: str) -> str:
    for name, launcher in launchers.items():
        text = re.sub(rf'(?<![^\s`"])memory-doctor(?= .*--gateway {name})', launcher, text)
    return text


def addressed(advice: str) -> str:
    """Address the commands that advice quotes to the gateway that this run works as, if there is one."""
    for name, launcher in launchers.items():
        advice = advice.replace("`memory-doctor ", f"`{launcher} --gateway {name} ")
    return advice


def warn(line: str) -> None:
    with progress.hidden():
        sys.stderr.write(_with_launchers(f"{line}\n"))


def say_json(document: "Payload | dict[str, Any]") -> None:
    """Print a payload, or a document with payloads in it. Each becomes JSON only when its turn comes."""
    pieces = json.JSONEncoder(indent=2, default=lambda payload: payload.to_json()).iterencode(document)
    while text := "".join(islice(pieces, _JSON_PIECES_AT_ONCE)):
        _write(text)
    say("")


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = [heading, *rows]
    widths = [max(len(row[column]) for row in table) for column in range(len(heading))]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    say(styled(lines[0], dim=True), *lines[1:])


def confirm(question: str) -> bool:
    with progress.hidden():
        return typer.confirm(question)


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return typer.style(text, fg=colour, bold=bold or None, dim=dim or None)
