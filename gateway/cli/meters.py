"""Draws how much of a source reaches the prompt."""

import os

from gateway.cli.output import styled
from memory_doctor.checks.load import UNIT_NAMES
from memory_doctor.models.inventory import SourceEntry
from memory_doctor.text import line_range

_BAR_CELLS = 24


def meter(source: SourceEntry) -> str:
    """A bar and its figures, for a source that the host holds to a limit."""
    if source.reason == "refused":
        return f"{styled('x' * _BAR_CELLS, 'red')}  refused by the host"
    return f"{_bar(source)}  {measure(source)}"


def measure(source: SourceEntry) -> str:
    """The source's size against its limit, and the lines that do not arrive."""
    size, unit = source.size or 0, UNIT_NAMES.get(source.unit or "bytes", source.unit)
    if source.limit is None:
        words = f"{size:,} {unit}"
    elif source.limit == 0:
        words = f"{size:,} {unit}, with no room left"
    else:
        words = f"{size:,} of {source.limit:,} {unit}{' (assumed)' if source.assumed else ''}"
    if source.lost_lines:
        words += styled(f", {line_range(*source.lost_lines)} lost", "red")
    elif source.limit and size > source.limit:
        words += styled(", full", "red")
    for lines in source.blocked_lines or ():
        words += styled(f", {line_range(*lines)} blocked", "red")
    return words


def short_path(path: str, *folders: str | None) -> str:
    """A path relative to the first of these folders that holds it, or else with `~` for the home folder."""
    for folder in folders:
        if folder and path.startswith(f"{folder}/"):
            return path.removeprefix(f"{folder}/")
    home = os.path.expanduser("~").rstrip("/")
    return f"~{path.removeprefix(home)}" if home and path.startswith(f"{home}/") else path


def gauge(size: int, limit: int) -> str:
    """A bar without colour, in which what is over the limit is crossed."""
    scale = _BAR_CELLS / max(size, limit, 1)
    within = min(round(min(size, limit) * scale), _BAR_CELLS - (size > limit))
    return "█" * within + ("x" if size > limit else "·") * (_BAR_CELLS - within)


def _bar(source: SourceEntry) -> str:
    """The lost part is drawn where it falls in the file."""
    size, limit = source.size or 0, source.limit or 0
    scale = _BAR_CELLS / max(size, limit, 1)
    if not source.lost_lines:
        filled = max(round(size * scale), min(size, 1))
        rest = styled("·" * (_BAR_CELLS - filled), dim=True)
        return styled("█" * filled, "red" if size > limit else "green") + rest
    lost = max(1, round((size - (source.loaded or 0)) * scale))
    head = min(round((source.lost_from or 0) * scale), _BAR_CELLS - lost)
    tail = _BAR_CELLS - head - lost
    return styled("█" * head, "green") + styled("x" * lost, "red") + styled("█" * tail, "green")
