"""The `index` step for the QMD backend. QMD itself is never run: its config can name shell commands."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memory_doctor.checks.layouts import Layout
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown
from memory_doctor.core.steps import Blocked, Checking, Outcome, Skip
from memory_doctor.files.parsers import Malformed, dig, parse_yaml, read_document
from memory_doctor.files.places import Place
from memory_doctor.files.sqlite import DatabaseUnreadable, read_database
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import dict_of, text_of
from memory_doctor.hosts.openclaw.extra_paths import without_repeats
from memory_doctor.hosts.openclaw.indexes import Search, attempt, check_never_indexed, open_index
from memory_doctor.hosts.openclaw.qmd_collections import (
    Collection,
    custom_collections,
    default_collections,
    directory_creation,
    qmd_home,
)
from memory_doctor.hosts.openclaw.qmd_drift import measure_drift
from memory_doctor.hosts.openclaw.qmd_file import QmdIndex, read_qmd_index
from memory_doctor.terms import Fields
from memory_doctor.text import counted


def qmd_held_notes(ctx: CheckContext, setup: AgentConfig) -> bool:
    with suppress(DatabaseUnreadable):
        index = read_database(ctx.disk, _index_path(setup), read_qmd_index)
        return index is not None and any(name.startswith("memory-") for name in index.documents)
    return False


def examine_qmd(ctx: CheckContext, setup: AgentConfig, layout: Layout, search: Search) -> Checking[Search]:
    settings = dict_of(setup.config.get("memory", "qmd"))
    place = ctx.locate(_index_path(setup))
    custom = yield from without_repeats(custom_collections(ctx, setup, settings))
    collections = [*default_collections(ctx, setup, settings, layout.memory), *custom]
    sessions = yield from _examine_sessions(ctx, setup, dict_of(settings.get("sessions")))
    described = [
        {"name": shown(c.name), "pattern": shown(c.pattern), **c.place.fields(len(c.notes))}
        for c in collections
    ]
    search = replace(
        search, qmd={"enabled": True, "index": place.fields(), "collections": described, "sessions": sessions}
    )
    search = search.with_extra_notes(ctx, (note for each in custom for note in each.notes.values()))
    yield from _check_command(ctx, setup, text_of(settings.get("command")))
    yield from codes.QMD_INDEX.check(place)
    yield from check_never_indexed(ctx, layout)
    if not place.entry.is_missing:
        comparison = _examine_index(ctx, setup, place, collections, search)
        return (yield from attempt(ctx, "index", comparison)) or search
    if any(collection.notes for collection in collections):
        yield Problem(codes.QMD_INDEX_MISSING, "QMD has no index.", place.path, fix=setup.rebuild_command)
    return search.with_indexed(())


def _examine_index(
    ctx: CheckContext, setup: AgentConfig, place: Place, collections: list[Collection], search: Search
) -> Checking[Search]:
    index = yield from open_index(ctx, place, read_qmd_index, codes.QMD_INDEX_CORRUPT)
    if index is None:
        raise Blocked("QMD's index has a layout that this version does not know")
    own_config = _qmd_config(ctx, setup)
    drift = yield from measure_drift(ctx, setup, collections, index, own_config)
    overdue = drift.overdue(ctx)
    if overdue:
        message = f"QMD's index is behind the notes: {overdue}."
        yield Problem(codes.QMD_INDEX_DIRTY, message, place.path, fix=setup.rebuild_command)
    if pending := _count_unembedded(index, dig(own_config, "models", "embed")):
        message = f"QMD has yet to embed {counted(pending, 'document')}."
        yield Problem(codes.QMD_EMBEDDINGS_PENDING, message, place.path)
    files = sum(map(len, index.documents.values()))
    search = search.with_backend(files=files, dirty=bool(overdue), coverage=drift.coverage())
    return replace(search.with_indexed(drift.current), displaced=frozenset(drift.displaced))


def _index_path(setup: AgentConfig) -> Path:
    return qmd_home(setup) / "xdg-cache" / "qmd" / "index.sqlite"


def _examine_sessions(ctx: CheckContext, setup: AgentConfig, settings: dict[str, Any]) -> Checking[Fields]:
    if settings.get("enabled") is not True:
        return {"enabled": False}
    named = text_of(settings.get("exportDir"))
    place = ctx.locate(setup.path(named) if named else qmd_home(setup) / "sessions")
    yield from codes.QMD_EXPORTS.check(place)
    if place.entry.is_missing:
        creation = directory_creation(setup, place.path, "the directory for exported sessions")
        message = "The folder for exported sessions does not exist."
        yield Problem(codes.QMD_EXPORTS_MISSING, message, place.path, creations=(creation,))
    exports = sum(name.endswith(".md") for name in ctx.disk.names_or_none(place.path))
    return {"enabled": True, "export_dir": place.fields(exports if place.is_readable_directory else None)}


def _check_command(ctx: CheckContext, setup: AgentConfig, command: str | None) -> Iterator[Outcome]:
    try:
        program = shlex.split(command or "")[0]
    except (ValueError, IndexError):
        return
    if program.startswith(("/", "~/")) and "${" not in program:
        entries = [ctx.disk.look(setup.path(spelling)) for spelling in (program, command or "")]
        if any(entry.is_file and entry.target and entry.target.mode & 0o111 for entry in entries):
            return
        if why := ctx.why_unseen(entries[0].path):
            yield Skip("memory.qmd.command", why)
        else:
            yield Problem(
                codes.QMD_COMMAND_MISSING, "memory.qmd.command is no executable file.", entries[0].path
            )


def _qmd_config(ctx: CheckContext, setup: AgentConfig) -> Any:
    for name in ("qmd/index.yml", "index.yml"):
        with suppress(OSError, Malformed):
            return read_document(ctx.disk, qmd_home(setup) / "xdg-config" / name, parse_yaml)
    return None


def _count_unembedded(index: QmdIndex, model: Any) -> int:
    embedded = (
        index.embedded.get(model, set()) if isinstance(model, str) else set().union(*index.embedded.values())
    )
    return len({digest for documents in index.documents.values() for digest in documents.values()} - embedded)
