"""The workspace, and the MEMORY.md and memory/ that most hosts keep in it."""

from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks.paths import PathRule
from memory_doctor.core.code import Code, declare
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.files.places import Place

WORKSPACE = PathRule("workspace", "The workspace", "directory")
MEMORY_FILE = PathRule("workspace.MEMORY.md", "MEMORY.md", "file")
LOWERCASE_MEMORY_FILE = PathRule("workspace.memory.md", "memory.md", "file")
MEMORY_FOLDER = PathRule("workspace.memory-dir", "The memory folder", "directory")

WORKSPACE_MISSING = declare(
    "workspace.missing",
    "error",
    "A workspace that is configured, or that once held notes, does not exist.",
    "If it moved or is not mounted, bring it back or correct the setting. Repair it only if it is new, or "
    "is gone for good: the repair creates it with the notes of which a copy was kept.",
)
NOT_STARTED = declare(
    "workspace.not_started",
    "info",
    "The agent has no folder for its memory yet, so there is none to check.",
    "Nothing. The host creates the folder when it needs it.",
)
MEMORY_FILE_MISSING = declare(
    "workspace.MEMORY.md.missing",
    "info",
    "There is no MEMORY.md. That is normal until the agent first saves a long-term memory.",
    "Nothing. It is made when the agent first saves something there.",
)
LOWERCASE_MEMORY_FILE_MISSING = declare(
    "workspace.memory.md.missing",
    "info",
    "This host reads both MEMORY.md and memory.md, and neither exists.",
    "Nothing. One spelling is enough, and MEMORY.md is the one to create.",
)
MEMORY_FOLDER_MISSING = declare(
    "workspace.memory-dir.missing",
    "info",
    "There is no memory/ folder. That is normal until the agent writes its first daily note.",
    "Nothing. It is made when the agent first saves something there.",
)
NO_NOTES = declare(
    "workspace.memory.empty",
    "info",
    "The agent has no note at all. An empty file does not count as one.",
    "Nothing, if the agent is new. Otherwise ask it to save something, and see whether a note appears.",
)

ONCE_HELD_NOTES = "This workspace once held notes. A blank one would hide that it moved or is not mounted."


def missing_workspace(workspace: Path, once_held_notes: bool, *inside: Creation) -> Problem:
    blocked = ONCE_HELD_NOTES if once_held_notes else None
    creation = Creation(workspace, "Create the workspace directory.", scaffolding=True, blocked=blocked)
    message = "The workspace does not exist" + (", though it once held notes." if once_held_notes else ".")
    return Problem(WORKSPACE_MISSING, message, workspace, creations=(creation, *inside))


def not_started(workspace: Path) -> Problem:
    return Problem(NOT_STARTED, "This agent has no memory folder yet.", workspace)


def empty_memory_file(path: Path) -> Creation:
    return Creation(path, "Create an empty MEMORY.md.", Content.of(b""), scaffolding=True)


def empty_memory_folder(path: Path) -> Creation:
    return Creation(path, "Create the memory directory.", scaffolding=True)


def check_memory_file(place: Place) -> Iterator[Problem]:
    yield from MEMORY_FILE.check(place)
    yield from check_memory_file_exists(place)


def check_memory_file_exists(place: Place) -> Iterator[Problem]:
    yield from _if_missing(place, MEMORY_FILE_MISSING, "MEMORY.md", empty_memory_file(place.path))


def check_memory_folder(place: Place) -> Iterator[Problem]:
    yield from MEMORY_FOLDER.check(place)
    yield from _if_missing(place, MEMORY_FOLDER_MISSING, "memory folder", empty_memory_folder(place.path))


def check_has_notes(workspace: Path, memory: Memory, roots: list[Place]) -> Iterator[Problem]:
    """Report an agent with no notes, unless a root is unreadable or a link and so may hide some."""
    unknown = memory.tree.unreadable_folders or any(root.denial or root.entry.is_link for root in roots)
    if not memory.has_notes and not unknown:
        yield Problem(NO_NOTES, "The agent has no notes.", workspace)


def _if_missing(place: Place, code: Code, label: str, creation: Creation) -> Iterator[Problem]:
    if place.entry.is_missing:
        yield Problem(code, f"There is no {label}.", place.path, creations=(creation,))
