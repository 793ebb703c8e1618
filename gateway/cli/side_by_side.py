"""The table with which `context` opens in a project of several hosts: files down, and hosts across."""

import os
from collections.abc import Iterator, Sequence
from typing import get_args

from gateway.cli.meters import short_path
from gateway.cli.output import styled
from memory_doctor.core.redaction import shown
from memory_doctor.models.inventory import Prompt
from memory_doctor.terms import Fate

_CELLS = {
    "loaded": ("✓ loads", "green"),
    "cut": ("✂ cut", "red"),
    "on_demand": ("· later", "cyan"),
    "never": ("✗ never", "yellow"),
    "not checked": ("? unknown", "yellow"),
    None: ("–", None),
}
_BEST_FIRST = (*get_args(Fate), "not checked", None)
_MOST_ROWS = 30
_WIDEST_NAME = 60

_Cell = tuple[str, str | None]


def table_lines(agents: Sequence[Prompt], folder: str, *, verbose: bool) -> Iterator[str]:
    """The table for each host's first agent, which is the project's. There is none for a single host."""
    hosts = list({each.kind: each for each in reversed(agents) if each.kind != "folder"}.values())[::-1]
    if len(hosts) < 2:
        return
    fates = [_fates(each) for each in hosts]
    paths = sorted(
        {path: None for each in fates for path in each},
        key=lambda path: min(_BEST_FIRST.index(each.get(path)) for each in fates),
    )
    listed = paths if verbose else paths[:_MOST_ROWS]
    rows: list[tuple[str, list[_Cell]]] = [("", [(each.kind, None) for each in hosts])]
    rows += [(_name(path, folder), [_CELLS[each.get(path)] for each in fates]) for path in listed]
    rows += [(f"and {more:,} more, which --verbose lists", [])] if (more := len(paths) - len(listed)) else []
    if any(each.skills for each in hosts):
        rows.append(("skills listed", [(_skills(each), None) for each in hosts]))
    rows.append(("tokens at every start", [(f"{each.tokens:,}", None) for each in hosts]))
    yield from _aligned(rows)


def _fates(agent: Prompt) -> dict[str, str]:
    """By real path, so that a file and a link to it share a row. The better of their fates counts."""
    fates: dict[str, str] = {}
    files = (each for each in agent.sources if each.role != "note")
    for source in sorted(files, key=lambda each: _BEST_FIRST.index(each.fate)):
        path = os.path.realpath(source.path) if source.path.startswith("/") else source.path
        is_unknown = (source.fate, source.reason) == ("never", "not checked")
        fates.setdefault(path, "not checked" if is_unknown else source.fate)
    return fates


def _name(path: str, folder: str) -> str:
    name = shown(short_path(path, os.path.realpath(folder)))
    return name if len(name) <= _WIDEST_NAME else f"…{name[1 - _WIDEST_NAME :]}"


def _skills(agent: Prompt) -> str:
    listed = sum(each.fate != "never" for each in agent.skills)
    return f"{listed:,}" if listed == len(agent.skills) else f"{listed:,} of {len(agent.skills):,}"


def _aligned(rows: Sequence[tuple[str, Sequence[_Cell]]]) -> Iterator[str]:
    first = max(len(name) for name, _ in rows)
    widths = [max(len(cells[at][0]) for _, cells in rows if cells) for at in range(len(rows[0][1]))]
    for number, (name, cells) in enumerate(rows):
        padded = (
            styled(text, colour, bold=not number) + " " * (width - len(text))
            for (text, colour), width in zip(cells, widths, strict=False)
        )
        yield "  ".join([name.ljust(first), *padded]).rstrip()
