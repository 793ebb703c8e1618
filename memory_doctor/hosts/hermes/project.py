"""Which of a project's instruction files Hermes loads: only the first kind that it finds text in."""

import os
from collections.abc import Sequence
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.discovery import OWN_PROJECT_FILES, SHARED_PROJECT_FILES
from memory_doctor.hosts.hermes.instructions import Loader, Passage
from memory_doctor.text import printable

_HIDDEN = IGNORED.advising(
    "Hermes loads one kind of project file. If this text is meant for it, move it into the file that loads."
)
_ABOVE = IGNORED.as_info().advising(
    "Start Hermes in that folder, or put the text in a .hermes.md there, which subfolders load too."
)


def examine_project(loader: Loader, searched: Sequence[Path]) -> Checking[list[Source]]:
    """`searched` is the folder in which Hermes starts, and then its parents up to the repository's root."""
    disk, folder = loader.ctx.disk, searched[0]
    own = _files(disk, searched, OWN_PROJECT_FILES)
    shared, cursor = _files(disk, [folder], SHARED_PROJECT_FILES), _cursor_rules(disk, folder)
    sources: list[Source] = []
    winner = None
    for group in [own[:1], *([path] for path in shared), cursor]:
        records = yield from _load(loader, group, folder, trailer=2 if group is cursor else 0)
        sources += records
        if winner := next(filter(_takes_the_place, records), None):
            break
    tried = {source.path for source in sources}
    for path in (*own, *shared, *cursor):
        if str(path) not in tried:
            hider = own[0] if path in own or winner is None else Path(winner.path)
            sources.append((yield from _hidden(loader, path, hider, folder)))
    for path in _files(disk, searched[1:], SHARED_PROJECT_FILES):
        sources.append((yield from _above(loader, path, is_only=winner is None)))
    return sources


def _files(disk: Disk, folders: Sequence[Path], names: Sequence[str]) -> list[Path]:
    entries = (disk.look_exactly(folder, name) for folder in folders for name in names)
    return [entry.path for entry in entries if entry.is_file]


def _cursor_rules(disk: Disk, folder: Path) -> list[Path]:
    rules = folder / ".cursor/rules"
    names = sorted(name for name in disk.names_or_none(rules) if name.endswith(".mdc"))
    return [*_files(disk, [folder], [".cursorrules"]), *_files(disk, [rules], names)]


def _load(loader: Loader, paths: Sequence[Path], folder: Path, trailer: int) -> Checking[list[Source]]:
    """The records of files that Hermes joins, each under a heading and followed by `trailer` characters."""
    records: dict[str, Source] = {}
    passages = []
    for path in paths:
        found = yield from loader.read(path)
        if isinstance(found, Source):
            records[found.path] = found
        elif not found.reading.text.strip():
            records[str(path)] = Source.of(found.reading.note, "instructions", "loaded")
        else:
            name = path.relative_to(folder) if path.is_relative_to(folder) else path.name
            found = _without_front_matter(found) if path.name in OWN_PROJECT_FILES else found
            passages.append(found._replace(before=len(f"## {name}\n\n"), after=trailer))
    records |= {source.path: source for source in (yield from loader.load(passages))}
    return [records[str(path)] for path in paths]


def _without_front_matter(passage: Passage) -> Passage:
    text = passage.text
    body = text.partition("\n---")[2].lstrip("\n") if text.startswith("---") else ""
    if not body:
        return passage
    return passage._replace(start=passage.start + len(text) - len(body), text=body, has_front_matter=True)


def _takes_the_place(source: Source) -> bool:
    """Whether Hermes stops at this file. It does at a blocked one, but not at an empty or unreadable one."""
    if source.note is None:
        return True
    return source.reason != "refused" and source.note.facts is not None and source.note.is_filled


def _hidden(loader: Loader, path: Path, hider: Path, folder: Path) -> Checking[Source]:
    note, other = loader.note_at(path), loader.note_at(hider)
    detail = f"{printable(os.path.relpath(hider, folder))} takes its place"
    is_copy = note and other and note.facts and other.facts and note.facts.sha256 == other.facts.sha256
    if note and note.is_filled and not is_copy:
        # Files for other tools, and a subfolder's own file, are common choices.
        is_mistake = path.name in OWN_PROJECT_FILES and path.parent == hider.parent
        message = f"Hermes does not load {path.name}: {detail}."
        yield Problem(_HIDDEN if is_mistake else _HIDDEN.as_info(), message, path)
    return Source(str(path), "instructions", "never", "shadowed", note, detail=detail)


def _above(loader: Loader, path: Path, is_only: bool) -> Checking[Source]:
    note, detail = loader.note_at(path), f"Hermes reads {path.name} only in the folder where it starts"
    if is_only and note and note.is_filled:
        yield Problem(_ABOVE, f"{detail}, so it starts here with no project instructions.", path)
    return Source(str(path), "instructions", "never", "wrong place", note, detail=detail)
