"""Hermes's instruction files: the persona, and the first kind of project file that has text."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.budget import Fitter, budget_of
from memory_doctor.hosts.hermes.config import Config
from memory_doctor.hosts.hermes.discovery import OWN_PROJECT_FILES, SHARED_PROJECT_FILES, Profile
from memory_doctor.hosts.hermes.memory_files import UNDECODABLE
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.scanner import Scanner
from memory_doctor.instructions.loader import load_instructions
from memory_doctor.instructions.rules import Contents, Lookup, Miss, Origin, Rules, whole
from memory_doctor.notes.tree import Note
from memory_doctor.text import printable

_RIGHT_PLACES = {"memory.md": "memories/MEMORY.md", "user.md": "memories/USER.md", "soul.md": "SOUL.md"}
_ONE_KIND = (
    "Hermes loads one kind of project file. If this text is meant for it, move it into the file that loads."
)
_START_THERE = (
    "Start Hermes in that folder, or put the text in a .hermes.md there, which subfolders load too."
)


def examine_instructions(
    ctx: CheckContext, config: Config | None, scanner: Scanner
) -> Checking[list[Source]]:
    agent, disk, lookups = ctx.agent, ctx.disk, []
    if home := agent.state_folder:
        lookups.append(Lookup([[home / "SOUL.md"]], Origin("user")))
        lookups.append(Lookup([], Origin("user", "note"), near_misses=lambda winner: _misplaced(disk, home)))
    if isinstance(agent, Profile) and agent.searched:
        lookups.append(_project(disk, agent.searched))
    rules = Rules(parse=partial(parse, disk), budget=Fitter(ctx, budget_of(ctx, config), scanner).fit)
    return load_instructions(ctx, rules, lookups)


def parse(disk: Disk, note: Note, origin: Origin) -> Contents:
    if line := Reading(disk, note).undecodable_line:
        message = f"{Path(note.path).name} is not valid UTF-8, so Hermes loads none of it."
        source = Source.of(note, "instructions", "never", "refused", "it is not valid UTF-8")
        return Contents(source, has_text=False, faults=[Problem(UNDECODABLE, message, note.path, line)])
    return whole(note, origin)


def _project(disk: Disk, searched: Sequence[Path]) -> Lookup:
    """`searched` is the folder in which Hermes starts, and then its parents up to the repository's root."""
    folder, rules = searched[0], searched[0] / ".cursor/rules"
    own, shared = files_in(disk, searched, OWN_PROJECT_FILES), files_in(disk, [folder], SHARED_PROJECT_FILES)
    names = sorted(name for name in disk.names_or_none(rules) if name.endswith(".mdc"))
    cursor = [*files_in(disk, [folder], [".cursorrules"]), *files_in(disk, [rules], names)]

    def hidden(path: Path, winner: Path) -> Miss:
        # Files for other tools, and a subfolder's own file, are common choices.
        is_mistake = path.name in OWN_PROJECT_FILES and path.parent == winner.parent
        detail = f"{printable(os.path.relpath(winner, folder))} takes its place"
        return Miss("shadowed", detail, _ONE_KIND, not is_mistake)

    def near_misses(winner: Path | None) -> Iterator[tuple[Path, Miss]]:
        # The nearest of Hermes's own files hides the others even if it is blank.
        yield from ((path, hidden(path, own[0])) for path in own[1:])
        for path in files_in(disk, searched[1:], SHARED_PROJECT_FILES):
            detail = "Hermes reads it only in the folder where it starts"
            yield path, Miss("wrong place", detail, None if winner else _START_THERE, is_common=True)

    rivals = [own[:1], *([path] for path in shared), cursor]
    return Lookup(rivals, skips_blank=True, hidden=hidden, near_misses=near_misses)


def files_in(disk: Disk, folders: Sequence[Path], names: Sequence[str]) -> list[Path]:
    entries = (disk.look_exactly(folder, name) for folder in folders for name in names)
    return [entry.path for entry in entries if entry.is_file]


def _misplaced(disk: Disk, home: Path) -> Iterator[tuple[Path, Miss]]:
    """Files that are named like a memory file or the persona, but lie where Hermes does not look."""
    for folder in (home, home / "memories", home / "memory"):
        for name in sorted(name for name in disk.names_or_none(folder) if name.lower() in _RIGHT_PLACES):
            entry, right = disk.look(folder / name), _RIGHT_PLACES[name.lower()]
            if entry.is_file and entry.target != disk.look(home / right).target:
                advice = f"Move its text into {right} in the profile's folder."
                meant = home / right if right == "SOUL.md" else None
                yield entry.path, Miss("wrong place", f"Hermes reads only {right}", advice, meant=meant)
