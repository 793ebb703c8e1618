"""The `index` step for the builtin search backend."""

import os
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks.layouts import Layout
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Blocked, Checking
from memory_doctor.files.places import Place
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.embedding import examine_embedding
from memory_doctor.hosts.openclaw.extra_paths import (
    configured_extra_paths,
    first_paths,
    notes_at,
    without_repeats,
)
from memory_doctor.hosts.openclaw.index_file import (
    Index,
    check_leftovers,
    database_path,
    early_database_path,
    index_or_none,
    read_index,
)
from memory_doctor.hosts.openclaw.indexes import (
    GRACE_SECONDS,
    Drift,
    Search,
    attempt,
    check_never_indexed,
    is_gone,
    open_index,
)
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fields
from memory_doctor.text import counted


def examine_builtin(
    ctx: CheckContext, setup: AgentConfig, layout: Layout, prompt_notes: list[Note], search: Search
) -> Checking[Search]:
    place = ctx.locate(database_path(setup))
    extra_notes, extra_paths = yield from without_repeats(_read_extra_paths(ctx, setup))
    search = search.with_extra_notes(ctx, extra_notes.values())
    search = search.with_backend(db=place.fields(), extra_paths=extra_paths or None)
    yield from codes.DATABASE.check(place)
    yield from check_leftovers(ctx, place.path)
    yield from check_never_indexed(ctx, layout)
    expected = extra_notes | _own_notes(setup, [*layout.memory.tree.notes, *prompt_notes])
    comparison = _examine_index(ctx, setup, place, layout.memory, expected, search)
    return (yield from attempt(ctx, "index", comparison)) or search


def _examine_index(
    ctx: CheckContext,
    setup: AgentConfig,
    place: Place,
    memory: Memory,
    expected: dict[str, Note],
    search: Search,
) -> Checking[Search]:
    if not ctx.disk.can_see(place.path):
        raise Blocked("the index lies in a folder of the container that `paths` does not map")
    if place.entry.is_missing:
        index: Index | None = Index({}, 0)
    else:
        index = yield from open_index(ctx, place, read_index, codes.INDEX_CORRUPT)
    if index is None:
        raise Blocked("the index has a layout that this version does not know")
    drift = _drift(ctx, index, expected)
    overdue = drift.overdue(ctx)
    if place.entry.exists:
        search = search.with_backend(
            dirty=bool(overdue), files=len(index.hashes), chunks=index.chunks, coverage=drift.coverage()
        )
    if index.hashes:
        if overdue:
            message = f"The index is behind the notes: {overdue}."
            yield Problem(codes.INDEX_DIRTY, message, place.path, fix=setup.rebuild_command)
    elif memory.has_notes and (notes := [note for note in expected.values() if note.is_filled]):
        yield from _explain_empty_index(ctx, setup, place, index, notes)
    provider, model = yield from examine_embedding(setup, place, index)
    return search.with_backend(provider=provider, model=model).with_indexed(drift.current)


def _own_notes(setup: AgentConfig, notes: list[Note]) -> dict[str, Note]:
    """Those of the workspace's files that the host indexes, by name."""
    roots = setup.agent.release.indexed_roots
    return {
        note.name: note
        for note in notes
        if (note.name.endswith(".md") if "/" in note.name else note.name in roots and not note.linked)
    }


def _read_extra_paths(
    ctx: CheckContext, setup: AgentConfig
) -> Checking[tuple[dict[str, Note], list[Fields]]]:
    notes: dict[str, Note] = {}
    described = []
    for path, pattern in dict.fromkeys((yield from first_paths(setup, configured_extra_paths(setup)))):
        place = ctx.locate(path)
        read = yield from notes_at(ctx, place, pattern)
        found = {n.name: n for n in read if ".openclaw-repair/" not in n.name}
        notes |= found
        described.append(place.fields(len(found) if place.entry.is_directory else None))
        yield from codes.EXTRA_PATH.check(place, path.name)
        if place.entry.is_missing:
            message = "An extra search path does not exist."
            yield Problem(codes.EXTRA_PATH_MISSING, message, path, subject=path.name)
    return notes, described


def _drift(ctx: CheckContext, index: Index, expected: dict[str, Note]) -> Drift:
    drift, indexed = Drift(), index.hashes
    if ctx.agent.paths:
        indexed = {_name_outside(ctx, name): digest for name, digest in indexed.items()}
    for name, note in expected.items():
        if note.facts and indexed.get(name) == note.facts.text_sha256:
            drift.current.append(note.path)
        elif note.facts and (name in indexed or not note.facts.blank):
            drift.add_note(ctx, note, known=name in indexed)
    for name in indexed.keys() - expected.keys():
        if is_gone(ctx, path := Path(os.path.normpath(ctx.agent.workspace / name))):
            drift.add_deleted(ctx, path)
    return drift


def _name_outside(ctx: CheckContext, name: str) -> str:
    """An indexed file's path from the workspace. Between two mounts, the way differs from the container's."""
    workspace = ctx.agent.workspace
    if not name.startswith(("../", "/")):
        return name
    return os.path.relpath(ctx.environment.expand(name, workspace), workspace)


def _explain_empty_index(
    ctx: CheckContext, setup: AgentConfig, place: Place, index: Index, notes: list[Note]
) -> Iterator[Problem]:
    early = not setup.agent.release.index_in_agent_database
    empty = f"The index holds none of the {counted(len(notes), 'note')}"
    legacy = None if early else index_or_none(ctx, early_database_path(setup))
    oldest = min(note.stat.mtime_ns for note in notes)
    if legacy and legacy.hashes:
        message = f"{empty}: the one from before the upgrade was never migrated. Build it again."
        yield Problem(codes.INDEX_EMPTY, message, place.path, fix=setup.rebuild_command)
    elif (
        early and place.entry.exists and setup.provider in (None, "none") and index.provider in (None, "none")
    ):
        message = f"{empty}: this release indexes nothing without an embedding provider. Configure one."
        yield Problem(codes.INDEX_EMPTY, message, place.path)
    elif not index.built or place.entry.target is None:
        yield Problem(codes.DATABASE_MISSING, "The host has not built its search index yet.", place.path)
    elif oldest <= place.entry.target.mtime_ns or ctx.clock.has_passed(oldest / 1e9 + GRACE_SECONDS):
        message = f"{empty}: it was built empty. Build it again."
        yield Problem(codes.INDEX_EMPTY, message, place.path, fix=setup.rebuild_command)
