"""The bundled hook that saves a note when a session is reset."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from memory_doctor.checks.layouts import Layout
from memory_doctor.checks.paths import PathRule
from memory_doctor.checks.workspace import empty_memory_folder
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.openclaw.agent_config import AgentConfig, hook_entry, hook_runs
from memory_doctor.markdown.lines import heading_level
from memory_doctor.notes.tree import Note, note_text
from memory_doctor.terms import Fields
from memory_doctor.text import counted

FOLDER = PathRule("sessionMemory.memoryDir", "The folder that session notes are saved in", "directory")
FOLDER_MISSING = declare(
    "sessionMemory.memoryDir.missing",
    "info",
    "The session-memory hook is on, and the folder that it saves to does not exist yet.",
    "Nothing, unless the folder is still missing after a session has been reset.",
)
DISABLED = declare(
    "sessionMemory.disabled",
    "info",
    "The session-memory hook is off, so no note is saved when a session is reset.",
    "Nothing, or turn on `hooks.internal.entries.session-memory` in the host's config.",
)
FILENAMES = declare(
    "sessionMemory.filenames",
    "info",
    "Session notes carry collision suffixes, or there is a gap in them. Judged from the names alone.",
    "Nothing, unless a gap means that a note was lost.",
)
EMPTY_NOTES = declare(
    "sessionMemory.empty_notes",
    "warn",
    "Most of the recent session notes are a header and nothing else: the hook fires, but saves no text.",
    "Update the host, and check that the hook can read the session's transcript.",
    review="review_config",
)

_HOOK = "session-memory"
_RECENT = 10
# Notes written by hand can be named like the hook's, so more are read to find that many of the hook's.
_MOST_READ = 40
_FEWEST_EMPTY = 3
_MOST_GROUPS = 50
_SESSION_NOTE = re.compile(r"memory/(\d{4}-\d\d-\d\d-[a-z0-9-]+?)(?:-([2-9]|[1-9]\d{1,2}))?\.md")
_HEADER_LINE = re.compile(
    r"- \*\*(?:Session Key|Session ID|Source|Reason)\*\*:.*|> Transcript content was unavailable.*|"
)


def examine_session_memory(ctx: CheckContext, setup: AgentConfig, layout: Layout) -> Checking[Fields]:
    enabled = hook_runs(setup, _HOOK)
    named = [
        (match, note) for note in layout.memory.tree.notes if (match := _SESSION_NOTE.fullmatch(note.name))
    ]
    groups = list(_suffix_groups(match for match, _ in named))
    status = "ok" if not groups else max(group["state"] for group in groups)
    section = {
        "hook_configured": hook_entry(setup, _HOOK) is not None,
        "enabled": enabled,
        "memory_dir": layout.folder.fields(),
        "filename_diagnostics": {"status": status, "groups": groups[:_MOST_GROUPS]},
    }
    folder = layout.folder.path
    if groups:
        gaps = sum(group["state"] == "suffix-gap" for group in groups)
        message = f"Session notes collided in {counted(len(groups), 'group')}, {gaps} with a gap."
        yield Problem(FILENAMES, message, folder)
    if not enabled:
        yield Problem(DISABLED, "The session-memory hook is off.")
    else:
        yield from FOLDER.check(layout.folder)
    if enabled and layout.folder.entry.is_missing:
        message = "The folder for session notes does not exist."
        yield Problem(FOLDER_MISSING, message, folder, creations=(empty_memory_folder(folder),))
    yield from _check_recent(ctx, [note for _, note in named if note.facts][-_MOST_READ:])
    return section


def _suffix_groups(matches: Iterable[re.Match[str]]) -> Iterator[Fields]:
    by_stem: dict[str, dict[int, str]] = {}
    for match in matches:
        by_stem.setdefault(match[1], {})[int(match[2] or 1)] = match[0].removeprefix("memory/")
    for stem, files in by_stem.items():
        # A lone "…-phase-2.md" is a slug that ends in a number. After a time of day it is a suffix.
        if max(files) > 1 and (len(files) > 1 or stem[11:].isdigit()):
            yield {
                "stem": stem,
                "state": "collision-suffixed" if len(files) == max(files) else "suffix-gap",
                "files": [{"name": files[suffix], "suffix": suffix} for suffix in sorted(files)],
            }


def _check_recent(ctx: CheckContext, notes: list[Note]) -> Iterator[Problem]:
    states = (
        ctx.disk.derive((_is_header_only, n.path), [n.path], partial(_is_header_only, ctx.disk, n))
        for n in notes
    )
    recent = [state for state in states if state is not None][-_RECENT:]
    if sum(recent) >= _FEWEST_EMPTY and 2 * sum(recent) > len(recent):
        message = f"{sum(recent)} of the last {len(recent)} session notes are a header and nothing else."
        yield Problem(EMPTY_NOTES, message, ctx.agent.workspace / "memory")


def _is_header_only(disk: Disk, note: Note) -> bool | None:
    """Whether a session note holds only its header. None for a note that the hook did not write."""
    text = note_text(disk, note).removeprefix("\ufeff")
    if not text.startswith("# Session:"):
        return None
    return all(heading_level(line) or _HEADER_LINE.fullmatch(line.strip()) for line in text.split("\n"))
