"""Works out which files QMD is told to index."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Creation, Problem
from memory_doctor.core.steps import Checking
from memory_doctor.files.fence import is_within
from memory_doctor.files.places import Place
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import as_written, dict_of, list_of, text_of
from memory_doctor.hosts.openclaw.extra_paths import configured_extra_paths, first_paths, notes_at
from memory_doctor.notes.tree import Note

_ALL_NOTES = "**/*.md"
_PASSED_OVER = re.compile(r"(?:^|/)(?:\.|(?:node_modules|vendor|dist|build)/)")


@dataclass(frozen=True)
class Collection:
    name: str
    place: Place
    pattern: str
    # By path relative to the collection's root.
    notes: dict[str, Note]
    is_default: bool

    @property
    def root(self) -> Path:
        return self.place.path.parent if self.place.entry.is_file else self.place.path


def qmd_home(setup: AgentConfig) -> Path:
    return setup.install.agent_folder(setup.agent.host_id) / "qmd"


def default_collections(
    ctx: CheckContext, setup: AgentConfig, settings: dict[str, Any], memory: Memory
) -> Iterator[Collection]:
    if settings.get("includeDefaultMemory") is False:
        return
    workspace, host_id = setup.agent.workspace, setup.agent.host_id
    notes = [note for note in memory.tree.notes if _is_indexed(note, note.name)]
    for base, name in zip(("memory-root", "memory-alt"), setup.agent.release.indexed_roots, strict=False):
        own = {note.name: note for note in notes if note.name == name}
        yield Collection(f"{base}-{host_id}", ctx.locate(workspace), name, own, True)
    daily = {note.name.removeprefix("memory/"): note for note in notes if "/" in note.name}
    yield Collection(f"memory-dir-{host_id}", ctx.locate(workspace / "memory"), _ALL_NOTES, daily, True)


def custom_collections(
    ctx: CheckContext, setup: AgentConfig, settings: dict[str, Any]
) -> Checking[list[Collection]]:
    """Read the collections that the config adds, and check their paths."""
    entries = [entry for entry in map(dict_of, list_of(settings.get("paths"))) if text_of(entry.get("path"))]
    own = ((setup.path(e["path"]), text_of(e.get("pattern")), text_of(e.get("name"))) for e in entries)
    extra = ((path, pattern, None) for path, pattern in configured_extra_paths(setup))
    wanted = yield from first_paths(setup, chain(own, extra))
    collections = []
    for number, (path, pattern, given) in enumerate(wanted, start=1):
        name = as_written(given) or f"custom-{number}-{setup.agent.host_id}"
        place = ctx.locate(path)
        yield from codes.QMD_COLLECTION.check(place, name)
        if place.entry.is_missing:
            creations = (
                ()
                if path.suffix == ".md"
                else (directory_creation(setup, path, "the collection's directory"),)
            )
            message = "A QMD collection's path does not exist."
            yield Problem(codes.QMD_COLLECTION_MISSING, message, path, subject=name, creations=creations)
        root = path.parent if place.entry.is_file else path
        read = yield from notes_at(ctx, place, pattern or _ALL_NOTES)
        found = {str(Path(note.path).relative_to(root)): note for note in read}
        notes = {relative: note for relative, note in found.items() if _is_indexed(note, relative)}
        collections.append(Collection(name, place, as_written(pattern) or _ALL_NOTES, notes, False))
    return collections


def _is_indexed(note: Note, name: str) -> bool:
    return name.endswith(".md") and note.is_filled and not note.linked and not _PASSED_OVER.search(name)


def directory_creation(setup: AgentConfig, path: Path, what: str) -> Creation:
    area = qmd_home(setup) if is_within(path, qmd_home(setup)) else None
    # Under memory/ it would be taken for memory itself, so what blocks scaffolding blocks it too.
    scaffolding = is_within(path, setup.agent.workspace / "memory")
    return Creation(path, f"Create {what}.", area=area, scaffolding=scaffolding)
