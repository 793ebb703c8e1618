"""Examines the builtin search backend."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from memory_doctor.core.code import Code
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.config import as_written, dict_of, list_of, text_of
from memory_doctor.hosts.openclaw.coverage import GRACE_SECONDS, Drift, is_gone, notes_at
from memory_doctor.hosts.openclaw.detection import agent_database
from memory_doctor.hosts.openclaw.index_file import Index, read_index
from memory_doctor.hosts.openclaw.setup import Setup
from memory_doctor.models.inventory import Backend, PathInfo
from memory_doctor.scan import sqlite
from memory_doctor.scan.documents import dig
from memory_doctor.scan.notes import Note
from memory_doctor.scan.places import Place, locate
from memory_doctor.text import counted, printable

T = TypeVar("T")

_LEFTOVER = re.compile(r"\.(?:tmp|backup|memory-reindex)-[0-9a-f-]{8,}(?:-wal|-shm|-journal)?")
# Any other name is the user's own, and the index records the adapter behind it instead.
_PROVIDERS = frozenset(
    {"none", "local", "openai", "openai-compatible", "gemini", "voyage", "mistral", "ollama", "lmstudio"}
    | {"bedrock", "deepinfra", "github-copilot"}
)


def database_path(setup: Setup) -> Path:
    if setup.agent.release.index_in_agent_database:
        return agent_database(setup.install, setup.agent.host_id)
    return _early_database_path(setup)


def index_held_notes(exam: Examination, setup: Setup) -> bool:
    indexes = (_index_or_none(exam, path) for path in {database_path(setup), _early_database_path(setup)})
    return any(name != "USER.md" and ".." not in name for index in indexes if index for name in index.hashes)


def describe_backend(exam: Examination, **fields: Any) -> None:
    """Add to the inventory's backend section."""
    exam.backend = (exam.backend or Backend(configured="builtin")).model_copy(update=fields)


def examine_builtin(exam: Examination, setup: Setup, memory: Memory) -> None:
    place = locate(exam, database_path(setup))
    extra_notes, extra_paths = _extra_paths(exam, setup)
    add_searched_files(exam, memory, extra_notes.values())
    describe_backend(exam, db=place.info(), extra_paths=extra_paths or None)
    exam.report(codes.DATABASE.check(place))
    exam.report(_leftovers(exam, place.path))
    exam.report(never_indexed(memory))
    if place.entry.is_missing:
        index: Index | None = Index({}, 0)
    else:
        index = open_index(exam, place, read_index, codes.INDEX_CORRUPT)
    if index is None:
        raise Skipped("the index has a layout that this version does not know")
    expected = extra_notes | _own_notes(setup, memory)
    drift = _drift(exam, index, expected)
    overdue = drift.overdue(exam)
    if place.entry.exists:
        counts = {"files": len(index.hashes), "chunks": index.chunks, "coverage": drift.coverage()}
        describe_backend(exam, dirty=bool(overdue), **counts)
    if index.hashes:
        if overdue:
            message = f"The index is behind the notes: {overdue}."
            exam.report([Problem(codes.INDEX_DIRTY, message, place.path, fix=setup.rebuild_command)])
    elif memory.has_notes and (notes := [note for note in expected.values() if note.is_filled]):
        exam.report(_without_rows(exam, setup, place, index, notes))
    _examine_embedding(exam, setup, place, index)


def add_searched_files(exam: Examination, memory: Memory, notes: Iterable[Note]) -> None:
    """Search hands these to the model too, so those in the agent's own folders get the content checks."""
    if searched := {note.path: note for note in notes if exam.namer.may_name(note.path)}:
        known = {note.path for note in (*memory.tree.notes, *memory.prompt_files)}
        memory.prompt_files += [note for path, note in searched.items() if path not in known]


def open_index(exam: Examination, place: Place, read: sqlite.Reader[T], corrupt: Code) -> T:
    """What keeps the index from being read is reported, and skips the rest of the step."""
    if not place.is_readable_file or not exam.disk.may_read(place.path):
        raise Skipped("the index cannot be opened")
    try:
        return sqlite.read_database(exam.disk, place.path, read)
    except (sqlite.DatabaseBusy, sqlite.DatabaseTooNew) as error:
        raise Skipped(f"the index cannot be read now: {error}") from None
    except sqlite.DatabaseDamaged as error:
        exam.report([Problem(corrupt, f"The index is damaged ({error}).", place.path)])
    except sqlite.DatabaseUnreadable as error:
        exam.report([Problem(codes.STATUS_UNAVAILABLE, f"The index cannot be read ({error}).", place.path)])
    raise Skipped("the index cannot be read")


def never_indexed(memory: Memory) -> Iterator[Problem]:
    for note in memory.tree.notes:
        if not note.name.endswith(".md") and note.is_filled:
            message = "The host indexes only names that end in lowercase .md."
            yield Problem(codes.INDEX_SKIPPED, message, note.path)
    for path in memory.unindexed_links:
        yield Problem(codes.INDEX_SKIPPED, "The host does not index through a symbolic link.", path)


def configured_extra_paths(setup: Setup) -> Iterator[tuple[Path, str | None]]:
    for each in list_of(setup.search.get("extraPaths")):
        if written := text_of(each) or text_of(dict_of(each).get("path")):
            yield setup.path(written), text_of(dict_of(each).get("pattern"))


def _early_database_path(setup: Setup) -> Path:
    host_id = setup.agent.host_id
    if moved := text_of(dig(setup.search, "store", "path")):
        return setup.environment.expand(moved.replace("{agentId}", host_id), setup.install.home)
    return setup.install.state / "memory" / f"{host_id}.sqlite"


def _index_or_none(exam: Examination, path: Path) -> Index | None:
    try:
        return sqlite.read_database(exam.disk, path, read_index)
    except sqlite.DatabaseUnreadable:
        return None


def _own_notes(setup: Setup, memory: Memory) -> dict[str, Note]:
    roots = setup.agent.release.indexed_roots
    return {
        note.name: note
        for note in (*memory.tree.notes, *memory.prompt_files)
        if (note.name.endswith(".md") if "/" in note.name else note.name in roots and not note.linked)
    }


def _extra_paths(exam: Examination, setup: Setup) -> tuple[dict[str, Note], list[PathInfo]]:
    notes: dict[str, Note] = {}
    described = []
    for path, pattern in dict.fromkeys(configured_extra_paths(setup)):
        place = locate(exam, path)
        found = {n.name: n for n in notes_at(exam, place, pattern) if ".openclaw-repair/" not in n.name}
        notes |= found
        described.append(place.info(len(found) if place.entry.is_directory else None))
        exam.report(codes.EXTRA_PATH.check(place, path.name))
        if place.entry.is_missing:
            message = "An extra search path does not exist."
            exam.report([Problem(codes.EXTRA_PATH_MISSING, message, path, subject=path.name)])
    return notes, described


def _drift(exam: Examination, index: Index, expected: dict[str, Note]) -> Drift:
    drift, indexed = Drift(), index.hashes
    for name, note in expected.items():
        if note.facts and indexed.get(name) == note.facts.text_sha256:
            drift.current += 1
        elif note.facts and (name in indexed or not note.facts.blank):
            drift.add_note(exam, note, known=name in indexed)
    for name in indexed.keys() - expected.keys():
        path = exam.environment.expand(f"./{name}" if name.startswith("~") else name, exam.agent.workspace)
        if is_gone(exam, path):
            drift.add_deleted(exam, path)
    return drift


def _without_rows(
    exam: Examination, setup: Setup, place: Place, index: Index, notes: list[Note]
) -> Iterator[Problem]:
    early = not setup.agent.release.index_in_agent_database
    empty = f"The index holds none of the {counted(len(notes), 'note')}"
    legacy = None if early else _index_or_none(exam, _early_database_path(setup))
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
    elif oldest <= place.entry.target.mtime_ns or exam.clock.has_passed(oldest / 1e9 + GRACE_SECONDS):
        message = f"{empty}: it was built empty. Build it again."
        yield Problem(codes.INDEX_EMPTY, message, place.path, fix=setup.rebuild_command)


def _examine_embedding(exam: Examination, setup: Setup, place: Place, index: Index) -> None:
    model = text_of(setup.search.get("model"))
    provider, shown_model = as_written(setup.provider) or index.provider, as_written(model) or index.model
    describe_backend(exam, provider=_shown(provider), model=_shown(shown_model))
    if (setup.provider or index.provider) == "none":
        exam.report([Problem(codes.SEMANTIC_NOT_CONFIGURED, "Search matches keywords only.")])
    if index.hashes and index.built and _differs(setup, model, index):
        built = f"{_shown(index.provider)} ({_shown(index.model)})"
        named = f"{_shown(provider)} ({_shown(as_written(model)) or 'its default model'})"
        message = f"The index was built with {built}, and the config names {named}."
        exam.report([Problem(codes.EMBEDDING_MISMATCH, message, place.path, fix=setup.rebuild_command)])


def _differs(setup: Setup, model: str | None, index: Index) -> bool:
    provider = setup.provider
    if index.provider not in (provider, "none") and index.provider == setup.search.get("fallback"):
        return False
    if provider in _PROVIDERS and provider != index.provider:
        return True
    comparable = model and index.model and "${" not in model and index.provider not in ("none", "local")
    return bool(comparable) and _bare_model(model or "") != _bare_model(index.model or "")


def _bare_model(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(":latest")


def _shown(value: str | None) -> str | None:
    return printable(value[:100]) if value else None


def _leftovers(exam: Examination, database: Path) -> Iterator[Problem]:
    names = [
        name
        for name in exam.disk.names_or_none(database.parent)
        if name.startswith(database.name) and _LEFTOVER.fullmatch(name, len(database.name))
    ]
    stats = [exam.disk.look(database.parent / name).stat for name in names]
    if names:
        size = sum(each.size for each in stats if each)
        message = (
            f"Interrupted rebuilds left {counted(len(names), 'file')} of {size:,} bytes beside the index."
        )
        yield Problem(codes.INDEX_LEFTOVERS, message, database.parent)
