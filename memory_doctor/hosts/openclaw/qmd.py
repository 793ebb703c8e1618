"""Examines the QMD backend. QMD itself is never run: its config can name shell commands."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Creation, Problem
from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.builtin import (
    add_searched_files,
    configured_extra_paths,
    describe_backend,
    never_indexed,
    open_index,
)
from memory_doctor.hosts.openclaw.config import as_written, dict_of, list_of, text_of
from memory_doctor.hosts.openclaw.coverage import Drift, is_gone, notes_at
from memory_doctor.hosts.openclaw.qmd_file import QmdIndex, read_qmd_index
from memory_doctor.hosts.openclaw.setup import Setup
from memory_doctor.models.inventory import Qmd, QmdCollection, QmdSessions
from memory_doctor.scan.documents import Malformed, dig, parse_yaml, read_document
from memory_doctor.scan.fence import is_within
from memory_doctor.scan.notes import Note
from memory_doctor.scan.places import Place, locate
from memory_doctor.scan.sqlite import DatabaseUnreadable, read_database
from memory_doctor.text import counted, printable

_ALL_NOTES = "**/*.md"
_PASSED_OVER = re.compile(r"(?:^|/)(?:\.|(?:node_modules|vendor|dist|build)/)")


@dataclass(frozen=True)
class _Collection:
    name: str
    place: Place
    pattern: str
    # By path relative to the collection's root.
    notes: dict[str, Note]
    is_default: bool

    @property
    def root(self) -> Path:
        return self.place.path.parent if self.place.entry.is_file else self.place.path


def qmd_home(setup: Setup) -> Path:
    return setup.install.agent_folder(setup.agent.host_id) / "qmd"


def qmd_held_notes(exam: Examination, setup: Setup) -> bool:
    with suppress(DatabaseUnreadable):
        index = read_database(exam.disk, _index_path(setup), read_qmd_index)
        return bool(index) and any(name.startswith("memory-") for name in (index.documents if index else ()))
    return False


def examine_qmd(exam: Examination, setup: Setup, memory: Memory) -> None:
    settings = dict_of(setup.config.get("memory", "qmd"))
    place = locate(exam, _index_path(setup))
    collections = [
        *_default_collections(exam, setup, settings, memory),
        *_custom_collections(exam, setup, settings),
    ]
    add_searched_files(exam, memory, (n for c in collections if not c.is_default for n in c.notes.values()))
    exam.qmd = Qmd(
        enabled=True,
        index=place.info(),
        collections=[
            QmdCollection(
                name=printable(c.name), pattern=printable(c.pattern), **c.place.fields(len(c.notes))
            )
            for c in collections
        ],
        sessions=_sessions(exam, setup, dict_of(settings.get("sessions"))),
    )
    exam.report(_check_command(exam, setup, text_of(settings.get("command"))))
    exam.report(codes.QMD_INDEX.check(place))
    exam.report(never_indexed(memory))
    if not place.entry.is_missing:
        _examine_index(exam, setup, place, collections)
    elif any(collection.notes for collection in collections):
        exam.report(
            [Problem(codes.QMD_INDEX_MISSING, "QMD has no index.", place.path, fix=setup.rebuild_command)]
        )


def _index_path(setup: Setup) -> Path:
    return qmd_home(setup) / "xdg-cache" / "qmd" / "index.sqlite"


def _default_collections(
    exam: Examination, setup: Setup, settings: dict[str, Any], memory: Memory
) -> Iterator[_Collection]:
    if settings.get("includeDefaultMemory") is False:
        return
    workspace, host_id = setup.agent.workspace, setup.agent.host_id
    notes = [note for note in memory.tree.notes if _is_indexed(note, note.name)]
    for base, name in zip(("memory-root", "memory-alt"), setup.agent.release.indexed_roots, strict=False):
        own = {note.name: note for note in notes if note.name == name}
        yield _Collection(f"{base}-{host_id}", locate(exam, workspace), name, own, True)
    daily = {note.name.removeprefix("memory/"): note for note in notes if "/" in note.name}
    yield _Collection(f"memory-dir-{host_id}", locate(exam, workspace / "memory"), _ALL_NOTES, daily, True)


def _custom_collections(exam: Examination, setup: Setup, settings: dict[str, Any]) -> Iterator[_Collection]:
    entries = [entry for entry in map(dict_of, list_of(settings.get("paths"))) if text_of(entry.get("path"))]
    wanted = [(setup.path(e["path"]), text_of(e.get("pattern")), text_of(e.get("name"))) for e in entries]
    wanted += [(path, pattern, None) for path, pattern in configured_extra_paths(setup)]
    for number, (path, pattern, given) in enumerate(wanted, start=1):
        name = as_written(given) or f"custom-{number}-{setup.agent.host_id}"
        place = locate(exam, path)
        exam.report(codes.QMD_COLLECTION.check(place, name))
        if place.entry.is_missing:
            creations = (
                () if path.suffix == ".md" else (_directory(setup, path, "the collection's directory"),)
            )
            message = "A QMD collection's path does not exist."
            exam.report(
                [Problem(codes.QMD_COLLECTION_MISSING, message, path, subject=name, creations=creations)]
            )
        root = path.parent if place.entry.is_file else path
        found = {str(Path(n.path).relative_to(root)): n for n in notes_at(exam, place, pattern or _ALL_NOTES)}
        notes = {relative: note for relative, note in found.items() if _is_indexed(note, relative)}
        yield _Collection(name, place, as_written(pattern) or _ALL_NOTES, notes, False)


def _is_indexed(note: Note, name: str) -> bool:
    return name.endswith(".md") and note.is_filled and not note.linked and not _PASSED_OVER.search(name)


def _directory(setup: Setup, path: Path, what: str) -> Creation:
    area = qmd_home(setup) if is_within(path, qmd_home(setup)) else None
    # Under memory/ it would be taken for memory itself, so what blocks scaffolding blocks it too.
    scaffolding = is_within(path, setup.agent.workspace / "memory")
    return Creation(path, f"Create {what}.", area=area, scaffolding=scaffolding)


def _sessions(exam: Examination, setup: Setup, settings: dict[str, Any]) -> QmdSessions:
    if settings.get("enabled") is not True:
        return QmdSessions(enabled=False)
    named = text_of(settings.get("exportDir"))
    place = locate(exam, setup.path(named) if named else qmd_home(setup) / "sessions")
    exam.report(codes.QMD_EXPORTS.check(place))
    if place.entry.is_missing:
        creation = _directory(setup, place.path, "the directory for exported sessions")
        message = "The folder for exported sessions does not exist."
        exam.report([Problem(codes.QMD_EXPORTS_MISSING, message, place.path, creations=(creation,))])
    exports = sum(name.endswith(".md") for name in exam.disk.names_or_none(place.path))
    return QmdSessions(enabled=True, export_dir=place.info(exports if place.is_readable_directory else None))


def _check_command(exam: Examination, setup: Setup, command: str | None) -> Iterator[Problem]:
    try:
        program = shlex.split(command or "")[0]
    except (ValueError, IndexError):
        return
    if program.startswith(("/", "~/")) and "${" not in program:
        entries = [exam.disk.look(setup.path(spelling)) for spelling in (program, command or "")]
        if not any(entry.is_file and entry.target and entry.target.mode & 0o111 for entry in entries):
            yield Problem(
                codes.QMD_COMMAND_MISSING, "memory.qmd.command is no executable file.", entries[0].path
            )


def _examine_index(exam: Examination, setup: Setup, place: Place, collections: list[_Collection]) -> None:
    index = open_index(exam, place, read_qmd_index, codes.QMD_INDEX_CORRUPT)
    if index is None:
        raise Skipped("QMD's index has a layout that this version does not know")
    own_config = _qmd_config(exam, setup)
    drift = Drift()
    for collection in collections:
        if not _is_elsewhere(exam, collection, index, own_config):
            _compare(exam, collection, _documents_of(exam, setup, collection, index), drift)
    overdue = drift.overdue(exam)
    files = sum(map(len, index.documents.values()))
    describe_backend(exam, files=files, dirty=bool(overdue), coverage=drift.coverage())
    if overdue:
        message = f"QMD's index is behind the notes: {overdue}."
        exam.report([Problem(codes.QMD_INDEX_DIRTY, message, place.path, fix=setup.rebuild_command)])
    if pending := _pending(index, dig(own_config, "models", "embed")):
        message = f"QMD has yet to embed {counted(pending, 'document')}."
        exam.report([Problem(codes.QMD_EMBEDDINGS_PENDING, message, place.path)])


def _qmd_config(exam: Examination, setup: Setup) -> Any:
    for name in ("qmd/index.yml", "index.yml"):
        with suppress(OSError, Malformed):
            return read_document(exam.disk, qmd_home(setup) / "xdg-config" / name, parse_yaml)
    return None


def _is_elsewhere(exam: Examination, collection: _Collection, index: QmdIndex, own_config: Any) -> bool:
    roots = (
        index.roots.get(collection.name),
        text_of(dig(own_config, "collections", collection.name, "path")),
    )
    for root in filter(None, roots) if collection.is_default else ():
        if exam.disk.real(root) != exam.disk.real(collection.root):
            message = "This default collection is rooted outside the current workspace."
            exam.report([Problem(codes.QMD_COLLECTION_ELSEWHERE, message, root, subject=collection.name)])
            return True
    return False


def _documents_of(
    exam: Examination, setup: Setup, collection: _Collection, index: QmdIndex
) -> dict[str, str]:
    """Releases differ in whether they add the agent's id to a collection's name."""
    suffix, real_root = f"-{setup.agent.host_id}", exam.disk.real(collection.root)
    spelled = re.sub(r"[^a-z0-9-]+", "-", collection.name.lower()).strip("-")
    names = [collection.name, spelled + suffix, spelled.removesuffix(suffix)]
    if not collection.is_default:
        others = {name: root for name, root in index.roots.items() if not name.startswith("memory-")}
        names += [name for name, root in others.items() if exam.disk.real(root) == real_root]
    return next((index.documents[name] for name in names if name in index.documents), {})


def _compare(exam: Examination, collection: _Collection, documents: dict[str, str], drift: Drift) -> None:
    """QMD before 2.6.3 stored paths as lower-case slugs, so a hash counts under any path."""
    hashes = set(documents.values())
    unmatched = {path: digest for path, digest in documents.items() if path not in collection.notes}
    unmatched_slugs = set(map(_slug, unmatched))
    for name, note in collection.notes.items():
        if note.facts is None:
            continue
        digest = note.facts.text_sha256
        if documents[name] == digest if name in documents else digest in hashes:
            drift.current += 1
        else:
            drift.add_note(exam, note, known=name in documents or _slug(name) in unmatched_slugs)
    if unmatched:
        slugs = set(map(_slug, collection.notes))
        present = {note.facts.text_sha256 for note in collection.notes.values() if note.facts}
        for path, digest in unmatched.items():
            if digest not in present and _slug(path) not in slugs and is_gone(exam, collection.root / path):
                drift.add_deleted(exam, collection.root / path)


def _slug(path: str) -> str:
    return re.sub(r"[\W_]+", "", path.lower())


def _pending(index: QmdIndex, model: Any) -> int:
    embedded = (
        index.embedded.get(model, set()) if isinstance(model, str) else set().union(*index.embedded.values())
    )
    return len({digest for documents in index.documents.values() for digest in documents.values()} - embedded)
