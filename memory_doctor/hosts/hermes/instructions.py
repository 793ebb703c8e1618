"""Hermes's instruction files: the persona, and the first kind of project file that has text."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_yaml, read_document
from memory_doctor.hosts.hermes.budget import Fitter, budget_of, with_cut_in_doubt
from memory_doctor.hosts.hermes.config import Config
from memory_doctor.hosts.hermes.discovery import CLAUDE_FILES, OWN_PROJECT_FILES, Profile
from memory_doctor.hosts.hermes.memory_files import UNDECODABLE
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.releases import Release, doubting
from memory_doctor.hosts.hermes.scanner import Scanner
from memory_doctor.instructions.loader import load_instructions
from memory_doctor.instructions.reading import read_instructions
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
    ctx: CheckContext, config: Config | None, scanner: Scanner, release: Release
) -> Checking[list[Source]]:
    agent, disk, lookups = ctx.agent, ctx.disk, []
    if home := agent.state_folder:
        lookups.append(Lookup([[home / "SOUL.md"]], Origin("user")))
        lookups.append(Lookup([], Origin("user", "note"), near_misses=lambda winner: _misplaced(disk, home)))
    searched = agent.searched if isinstance(agent, Profile) else ()
    lookups += [_project(ctx, searched, release)] if searched else []
    trusts_persona = False if home and _is_distributed(disk, home) else release.trusts_persona
    fitter = Fitter(ctx, budget_of(ctx, config), scanner, release, trusts_persona)
    loading = load_instructions(ctx, Rules(parse=partial(parse, disk), budget=fitter.fit), lookups)
    doubtful = _read_only_by_a_chain(searched, release) if release.has_chain is None else set()
    sources = yield from doubting(
        loading, lambda each: each.code.area == "load" and str(each.path) in doubtful
    )
    return [with_cut_in_doubt(each) if each.path in doubtful else each for each in sources]


def _is_distributed(disk: Disk, home: Path) -> bool:
    """Whether the persona came with a profile that someone else published. No release trusts that."""
    manifest = home / "distribution.yaml"
    with suppress(Malformed, OSError):
        owned = dig(read_document(disk, manifest, parse_yaml), "distribution_owned")
        return not (owned and isinstance(owned, list)) or "SOUL.md" in owned
    return disk.look(manifest).exists


def _read_only_by_a_chain(searched: Sequence[Path], release: Release) -> set[str]:
    every = {str(folder / name) for folder in searched for name in release.agents_files}
    return every - {str(folder / name) for folder in searched[:1] for name in release.agents_files[1:]}


def parse(disk: Disk, note: Note, origin: Origin) -> Contents:
    if line := Reading(disk, note).undecodable_line:
        message = f"{Path(note.path).name} is not valid UTF-8, so Hermes loads none of it."
        source = Source.of(note, "instructions", "never", "refused", "it is not valid UTF-8")
        return Contents(source, has_text=False, faults=[Problem(UNDECODABLE, message, note.path, line)])
    return whole(note, origin)


def _project(ctx: CheckContext, searched: Sequence[Path], release: Release) -> Lookup:
    """`searched` is the folder in which Hermes starts, and then its parents up to the repository's root."""
    disk, folder, rules = ctx.disk, searched[0], searched[0] / ".cursor/rules"
    own, claude = files_in(disk, searched, OWN_PROJECT_FILES), files_in(disk, [folder], CLAUDE_FILES)
    chain, passed_over = _chain(ctx, [folder] if release.is_early else searched[::-1], release.agents_files)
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
        yield from ((path, hidden(path, other)) for path, other in passed_over.items())
        only_here = (*release.agents_files, *CLAUDE_FILES) if release.is_early else CLAUDE_FILES
        for path in files_in(disk, searched[1:], only_here):
            detail = "Hermes reads it only in the folder where it starts"
            yield path, Miss("wrong place", detail, None if winner else _START_THERE, is_common=True)

    rivals = [own[:1], chain, *([path] for path in claude), cursor]
    return Lookup(rivals, skips_blank=True, hidden=hidden, near_misses=near_misses)


def _chain(
    ctx: CheckContext, folders: Sequence[Path], names: Sequence[str]
) -> tuple[list[Path], dict[Path, Path]]:
    """The files that Hermes opens in these folders, and each other one with the file that hides it.

    A folder gives its first file that has text, unless a folder above has given the same text.
    """
    opened, passed_over, first_with = [], {}, dict[object, Path]()
    for folder in folders:
        winner = None
        for path in files_in(ctx.disk, [folder], names):
            if winner is None and (text := _text_of(ctx, path)) != "":
                winner = first_with.setdefault(text or path, path)
            if winner in (None, path):
                opened.append(path)
            else:
                passed_over[path] = winner
    return opened, passed_over


def _text_of(ctx: CheckContext, path: Path) -> str | None:
    """The text that Hermes gets of a file, or None if the doctor cannot read it."""
    note = read_instructions(ctx, path, loads=True, by_name=True)
    if not (note and note.facts):
        return None
    reading = Reading(ctx.disk, note)
    return "" if reading.undecodable_line else reading.text.strip()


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
