"""Gemini CLI's instruction files: the user's, the extensions', the chain's and those of subfolders."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.files.git import chain_to
from memory_doctor.hosts.gemini.extensions import Extension
from memory_doctor.hosts.gemini.imports import rules_for
from memory_doctor.hosts.gemini.memory import INDEX
from memory_doctor.hosts.gemini.settings import USUAL, Settings
from memory_doctor.instructions.loader import Loader
from memory_doctor.instructions.rules import DANGLING, Miss, Origin

UNTRUSTED = Miss(
    "not approved",
    "Gemini CLI does not trust this folder",
    "If you trust the project, start Gemini CLI in it and enter /permissions.",
    key="untrusted",
)
_MISNAMED = Miss("wrong place", f"Gemini CLI asks for the exact name {USUAL}", f"Rename it to {USUAL}.")
_MISPLACED = Miss(
    "wrong place",
    "Gemini CLI does not look for instructions in a project's .gemini folder",
    f"Move it up, or import it from the {USUAL} of the folder above.",
)
_OTHER_TOOLS = Miss(
    "wrong place",
    "Gemini CLI reads this name only if context.fileName has it",
    "Nothing, if it is meant for other tools. Otherwise add its name to context.fileName in settings.json.",
    is_common=True,
)
_DOTFILES = frozenset({".bashrc", ".bash_profile", ".zshrc", ".gitconfig"})
_HIDDEN = Miss("shadowed", f"{INDEX} takes its place", f"Move its text into {INDEX}.")


class _File(NamedTuple):
    path: Path
    origin: Origin


def examine_instructions(
    ctx: CheckContext, agent: CodingAgent, settings: Settings, extensions: Sequence[Extension]
) -> Checking[list[Source]]:
    """The files in the order of the prompt, with the private memory's index among them."""
    disk, names, start = ctx.disk, settings.names, agent.start_folder

    def refuses(entry: Entry, origin: Origin) -> Miss | None:
        if entry.is_link and entry.target is None:
            return DANGLING
        if settings.is_trusted or origin.scope != "project" or not entry.is_file:
            return None
        return replace(UNTRUSTED, advice=None) if origin.folder else UNTRUSTED

    loader = Loader(ctx, replace(rules_for(disk, settings), refuses=refuses))
    user = Origin("user", borrowed=start is not None)
    chain = (
        [each for each in chain_to(disk, start, settings.root_markers) if each != agent.state_folder]
        if start
        else []
    )
    of_extensions = sorted((path for each in extensions for path in each.context_files), key=str)
    seen: set[object] = set()
    # Of several names for one file, the first in this order loads.
    users, added, project, private, nested = (
        list(_unseen(disk, files, seen))
        for files in (
            _in(agent.state_folder, names, user),
            (_File(path, replace(user, is_configured=True)) for path in of_extensions),
            (file for folder in chain for file in _in(folder, names, Origin())),
            _private(disk, loader, agent.workspace, names) if agent.live else (),
            _nested(ctx, names),
        )
    )
    files = [*users, *private, *added, *sorted(project, key=lambda file: str(file.path)), *nested]
    taken = [each for file in files for each in loader.load(*file)]
    for folder in chain or [agent.state_folder]:
        for path, miss in _near_misses(
            disk, folder, is_covered=bool(project or not chain or not agent.is_used)
        ):
            if not any(path == agent.state_folder / name for name in names):
                loader.miss(path, miss, Origin() if chain else user)
    return (yield from loader.finish(taken))


def _in(folder: Path, names: Iterable[str], origin: Origin) -> Iterator[_File]:
    for name in names:
        yield _File(Path(os.path.normpath(f"{folder}/{name}")), replace(origin, is_configured=name != USUAL))


def _unseen(disk: Disk, files: Iterable[_File], seen: set[object]) -> Iterator[_File]:
    for file in files:
        entry = disk.look(file.path)
        if entry.exists and (entry.target is None or entry.target not in seen):
            seen.add(entry.target)
            yield file


def _private(disk: Disk, loader: Loader, memory: Path, names: list[str]) -> list[_File]:
    """MEMORY.md, or without one, the files that earlier releases wrote."""
    origin = Origin("user", "index")
    earlier = list(_in(memory, names, origin))
    if not disk.look(memory / INDEX).is_file:
        return earlier
    for file in earlier:
        if disk.look(file.path).is_file:
            loader.miss(file.path, _HIDDEN, origin)
    return [_File(memory / INDEX, origin)]


def _nested(ctx: CheckContext, names: list[str]) -> Iterator[_File]:
    if project := ctx.project:
        folders = sorted(project.folders_with(names), key=lambda each: not each.is_relative_to(project.start))
        yield from (file for folder in folders for file in _in(folder, names, Origin(folder=folder)))


def _near_misses(disk: Disk, folder: Path, *, is_covered: bool) -> Iterator[tuple[Path, Miss]]:
    """The files that look meant for Gemini CLI. Another tool's raise nothing where it `is_covered`."""
    for name in sorted(disk.names_or_none(folder)):
        if name != USUAL and name.lower() == USUAL.lower():
            yield folder / name, _MISNAMED
        elif name == "AGENTS.md":
            yield folder / name, replace(_OTHER_TOOLS, advice=None) if is_covered else _OTHER_TOOLS
    if disk.look(misplaced := folder / ".gemini" / USUAL).is_file:
        # In a repository of dotfiles, this is the user's own file, which is linked into the home folder.
        yield misplaced, replace(_MISPLACED, is_common=not _DOTFILES.isdisjoint(disk.names_or_none(folder)))
