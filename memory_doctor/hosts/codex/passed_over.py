"""The instruction files that Codex does not pick: empty, hidden, misnamed, misplaced or dangling."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.leftovers import is_held_by
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Obstacle, Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.entry import Entry
from memory_doctor.hosts.codex.config import OVERRIDE, USUAL
from memory_doctor.hosts.codex.discovery import FOR_OTHER_TOOLS, MISNAMED
from memory_doctor.hosts.codex.files import read_instructions
from memory_doctor.notes.tree import note_text


class _Cause(NamedTuple):
    reason: Obstacle
    detail: str
    advice: str
    is_common_choice: bool = False


_DANGLING = _Cause("refused", "it is a link that leads nowhere", "Correct the link, or put the file back.")
_MISPLACED = _Cause(
    "wrong place",
    "Codex does not look for instructions in a project's .codex folder",
    "Move its text into the AGENTS.md of the folder above.",
)
_OTHER_TOOLS = _Cause(
    "wrong place",
    "Codex does not read a file of this name",
    "Nothing, if it is meant for other tools. Otherwise put its text in AGENTS.md, or make AGENTS.md a link "
    "to it.",
    is_common_choice=True,
)


def passed_over(
    ctx: CheckContext, folder: Path, names: list[str], chosen: Source | None, *, is_global: bool
) -> Checking[list[Source]]:
    """Describe the folder's other files, and report those whose text the `chosen` one does not bring."""
    sources = []
    for entry, cause in _candidates(ctx, folder, names, chosen, is_global):
        note = read_instructions(ctx, entry)
        if chosen and _is_same_file(ctx, entry, chosen):
            continue
        if cause is None:
            sources += [Source.of(note, "instructions", "loaded")] if note else []
            continue
        sources.append(
            Source(str(entry.path), "instructions", "never", cause.reason, note, None, cause.detail)
        )
        if note and not note.is_filled:
            continue  # no fault in itself, but as a source it is compared with the text that it had
        if not (note and chosen and chosen.note and is_held_by(ctx.disk, note, [chosen.note])):
            code = (IGNORED.as_info() if cause.is_common_choice else IGNORED).advising(cause.advice)
            is_misplaced = note and cause.reason == "wrong place" and not cause.is_common_choice
            meant = (Path(chosen.path) if chosen else folder / USUAL) if is_misplaced else None
            yield Problem(code, f"{entry.path.name} never loads: {cause.detail}.", entry.path, meant=meant)
    return sources


def _candidates(
    ctx: CheckContext, folder: Path, names: list[str], chosen: Source | None, is_global: bool
) -> Iterator[tuple[Entry, _Cause | None]]:
    """Each file, with what keeps it out. That is None for one that is passed over only for being empty."""
    for name in sorted(ctx.disk.names_or_none(folder)):
        if name not in names and name.lower() not in MISNAMED and name.lower() not in FOR_OTHER_TOOLS:
            continue
        entry = ctx.disk.look(folder / name)
        if name in names and entry.is_link and entry.target is None:
            yield entry, _DANGLING
        elif entry.is_file and name not in names:
            yield entry, _misnamed(chosen) if name.lower() in MISNAMED else _OTHER_TOOLS
        elif entry.is_file:
            is_hidden = chosen and Path(chosen.path).name in names[: names.index(name)]
            yield entry, _hidden(ctx, name, chosen) if chosen and is_hidden else None
    inner = ctx.disk.look(folder / ".codex" / USUAL)
    is_users = ctx.disk.real(inner.path.parent) == ctx.disk.real(ctx.agent.state_folder or "/")
    if inner.is_file and not is_global and not is_users:
        yield inner, _MISPLACED


def _misnamed(chosen: Source | None) -> _Cause:
    advice = "Name it AGENTS.md, in exactly these capitals, or put its text in the file that loads."
    # Beside a file that loads, it is more likely a page about agents.
    return _Cause("wrong place", "Codex asks for the exact name AGENTS.md", advice, chosen is not None)


def _hidden(ctx: CheckContext, name: str, chosen: Source) -> _Cause:
    winner = Path(chosen.path).name
    if chosen.note and not chosen.note.is_filled:
        return _Cause(
            "shadowed", f"the empty {winner} beside it takes its place", f"Delete the empty {winner}."
        )
    advice = f"Codex loads one file per folder. Delete {winner}, or copy into it what should still apply."
    is_mentioned = bool(chosen.note and chosen.note.facts and name in note_text(ctx.disk, chosen.note))
    is_fallback = name not in (OVERRIDE, USUAL)
    return _Cause("shadowed", f"{winner} beside it takes its place", advice, is_mentioned or is_fallback)


def _is_same_file(ctx: CheckContext, entry: Entry, chosen: Source) -> bool:
    """Whether it is the chosen file: itself, through a link, or on a disk that ignores letter case."""
    return entry.target is not None and entry.target == ctx.disk.look(chosen.path).target
