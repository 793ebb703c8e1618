"""Codex's memory folder. Only its summary is in the prompt, which then points the model to the rest."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks.layouts import enter_workspace
from memory_doctor.checks.load import DISABLED, IGNORED
from memory_doctor.checks.workspace import missing_workspace
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.entry import PLACEHOLDER_ERRNO, evicted_note, stub_of
from memory_doctor.hosts.codex.config import MEMORY_FOLDERS, Config
from memory_doctor.hosts.codex.cuts import SUMMARY_BYTES, keeping_both_ends
from memory_doctor.notes.tree import Note, NoteTree, note_bytes, note_text, read_note, walk_notes

SUMMARY_HEADER = declare(
    "content.summary_header",
    "warn",
    "Codex's memory_summary.md does not begin with the line `v1`. It still loads, but a consolidation that "
    "leaves it so counts as failed.",
    "Make `v1` the first line of the file.",
)

SUMMARY = "memory_summary.md"
_REGENERATED = re.compile(
    r"raw_memories\.md|phase2_workspace_diff\.md|rollout_summaries/.*|extensions/[^/]+/(instructions\.md|resources/.*)"
)
_NO_SUMMARY = IGNORED.advising(
    "Codex writes the summary when it consolidates its memories, so start it and let that finish. Text that "
    "must always load belongs in the AGENTS.md of Codex's own folder."
)
_UNLISTED = IGNORED.advising(
    "Name the file in memory_summary.md, or put its text in the AGENTS.md of Codex's own folder."
)
_OTHER_VERSION = IGNORED.advising(
    'To use it, set memories.version in config.toml: "v1" for memories/, or "v2" for memories_v2/.'
)


def read_folder(ctx: CheckContext) -> Checking[tuple[Memory | None, list[Note]]]:
    """The notes to keep, and apart from them the files that Codex itself rewrites or prunes."""
    folder, tree = ctx.agent.workspace, NoteTree()
    place = yield from enter_workspace(ctx)
    if place.entry.is_missing and ctx.once_held_notes:
        yield missing_workspace(folder, once_held_notes=True)
    names = sorted(ctx.disk.names_or_none(folder))
    evicted = (_evicted(ctx, folder / name) for name in map(evicted_note, names) if name)
    tree.notes += filter(None, evicted)
    # The dot folders are Codex's own git repositories.
    for name in (name for name in names if not name.startswith(".")):
        entry = ctx.disk.look(folder / name)
        if entry.kind == "directory":
            walk_notes(ctx.disk, entry.path, folder, tree)
        elif name.lower().endswith(".md") and (note := read_note(ctx.disk, entry, folder)):
            tree.notes.append(note)
    regenerated = [note for note in tree.notes if _REGENERATED.fullmatch(note.name)]
    tree.notes = [note for note in tree.notes if not _REGENERATED.fullmatch(note.name)]
    return Memory(tree) if place.is_readable_directory else None, regenerated


def _evicted(ctx: CheckContext, path: Path) -> Note | None:
    """The file as a note that could not be read, if only its iCloud stub is left."""
    stub = ctx.disk.look(path.with_name(stub_of(path.name))).stat
    if stub is None or ctx.disk.look(path).exists:
        return None
    return Note(os.path.relpath(path, ctx.agent.workspace), str(path), stub, None, PLACEHOLDER_ERRNO)


def summary_source(ctx: CheckContext, config: Config) -> Source | None:
    """The summary of the version in use, if there is one."""
    entry = ctx.disk.look(config.memory_folder(ctx.disk) / SUMMARY)
    path = str(entry.path)
    note = read_note(ctx.disk, entry, ctx.agent.workspace) or _evicted(ctx, entry.path)
    if note is None and not entry.is_link:
        return None
    if setting := _switched_off_by(config):
        return Source(path, "index", "never", "switched off", note, detail=setting)
    if note is None:
        return _refused(entry.path, None, "it is a symbolic link, which Codex deletes when it starts")
    if note.facts is None:
        return Source.of(note, "index", "never", "not checked", "the doctor could not read it")
    try:
        return Source.measured(keeping_both_ends(entry.path, note_bytes(ctx.disk, note)), "index", note)
    except UnicodeDecodeError:
        return _refused(entry.path, note, "it is not valid UTF-8")


def examine_memories(
    ctx: CheckContext, config: Config, memory: Memory | None, regenerated: list[Note]
) -> Checking[list[Source]]:
    summary = summary_source(ctx, config)
    notes = [note for note in memory.tree.notes if note.name != SUMMARY] if memory else []
    rewritten = {note.path for note in regenerated}
    if summary and summary.note and summary.note.is_filled and summary.fate in ("loaded", "cut"):
        yield from _check_header(ctx, summary.note)
        sources = yield from _within_reach(notes, _pointers(ctx, summary.note, notes))
        sources += [Source.of(note, "note", "on_demand", "in the folder") for note in regenerated]
    else:
        sources = [_out_of_reach(note, config) for note in (*notes, *regenerated)]
        if not _switched_off_by(config) and (summary is None or summary.fate == "loaded"):
            yield from _check_without_summary(notes)
    yield from _check_switches(config, bool(memory and memory.has_notes))
    sources = [each._replace(regenerated=True) if each.path in rewritten else each for each in sources]
    sources = [*filter(None, [summary]), *sources]
    return [*sources, *(yield from _other_version(ctx, config, summary))]


def _switched_off_by(config: Config) -> str | None:
    if not config.has_memories:
        return "features.memories is not true"
    return "memories.use_memories is false" if config.get("memories.use_memories") is False else None


def _refused(path: Path, note: Note | None, why: str) -> Source:
    return Source.measured(Load(path, "bytes", 0, SUMMARY_BYTES, 0, "", refusal=why), "index", note)


def _check_header(ctx: CheckContext, summary: Note) -> Iterator[Problem]:
    if note_text(ctx.disk, summary).removeprefix("\ufeff").partition("\n")[0].strip() != "v1":
        yield Problem(SUMMARY_HEADER, f"The first line of {SUMMARY} is not v1.", summary.path, 1)


def _pointers(ctx: CheckContext, summary: Note, notes: list[Note]) -> str:
    """The text from which the agent learns of files. Only the first version's prompt names MEMORY.md."""
    text = note_text(ctx.disk, summary)
    if ctx.agent.workspace.name == MEMORY_FOLDERS["v1"]:
        text += "\nMEMORY.md\n"
    index = next((note for note in notes if note.name == "MEMORY.md" and note.facts), None)
    return text + note_text(ctx.disk, index) if index and _names(text, index.name) else text


def _names(text: str, file_name: str) -> bool:
    """Whether the text holds this file's name, other than as the end of a longer one."""
    return re.search(f"(?<![A-Za-z0-9-])(?<![A-Za-z0-9]_){re.escape(file_name)}", text) is not None


def _within_reach(notes: list[Note], pointers: str) -> Checking[list[Source]]:
    """The fates of the notes while the summary loads."""
    sources = []
    for note in notes:
        if "/" in note.name:
            sources.append(Source.of(note, "note", "on_demand", "in the folder"))
        elif _names(pointers, note.name):
            sources.append(Source.of(note, "note", "on_demand", "listed"))
        else:
            detail = "neither the prompt nor a file that it leads to mentions it"
            sources.append(Source.of(note, "note", "never", "unlisted", detail))
            if note.is_filled:
                yield Problem(_UNLISTED, f"The agent is unaware of this file: {detail}.", note.path)
    return sources


def _out_of_reach(note: Note, config: Config) -> Source:
    if setting := _switched_off_by(config):
        return Source.of(note, "note", "never", "switched off", setting)
    detail = f"no {SUMMARY} loads, and without it the prompt does not mention the memory folder"
    return Source.of(note, "note", "never", "unlisted", detail)


def _check_without_summary(notes: list[Note]) -> Iterator[Problem]:
    # Notes in the subfolders are waiting for a consolidation, as they do in a new memory.
    for note in notes:
        if note.is_filled and "/" not in note.name:
            message = f"The agent is unaware of this file, because {SUMMARY} is missing or empty."
            yield Problem(_NO_SUMMARY, message, note.path)


def _check_switches(config: Config, has_notes: bool) -> Iterator[Problem]:
    is_wanted = config.get("memories.use_memories") or config.get("memories.generate_memories")
    if (setting := _switched_off_by(config)) and (has_notes or (is_wanted and not config.has_memories)):
        yield Problem(
            DISABLED, f"{setting}, so no memory reaches the prompt.", config.user.path, subject="use"
        )
    elif has_notes and config.get("memories.generate_memories") is False:
        message = "memories.generate_memories is false, so new conversations are not remembered."
        yield Problem(DISABLED, message, config.user.path, subject="generate")


def _other_version(ctx: CheckContext, config: Config, summary: Source | None) -> Checking[list[Source]]:
    """The summary of the version that is not in use. It is a fault only while no other takes its place."""
    in_use = config.memory_folder(ctx.disk)
    (name,) = set(MEMORY_FOLDERS.values()) - {in_use.name}
    entry = ctx.disk.look(in_use.with_name(name) / SUMMARY)
    note = read_note(ctx.disk, entry, ctx.agent.workspace)
    if note is None or not note.is_filled:
        return []
    detail = f"Codex uses the folder {in_use.name}"
    if summary is None and not _switched_off_by(config):
        yield Problem(_OTHER_VERSION, f"This summary never loads: {detail}, which has none.", note.path)
    return [Source.of(note, "index", "never", "wrong place", detail)]
