"""Reads a file that may be instructions for Codex."""

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.files.entry import Entry
from memory_doctor.notes.tree import Note, read_note

# Codex follows any link. A cloned project could lead one to a credential file, so the doctor does not.
_INSTRUCTION_ENDINGS = (".md", ".markdown", ".mdc", ".cursorrules", ".clinerules", ".windsurfrules")


def read_instructions(ctx: CheckContext, entry: Entry) -> Note | None:
    """The file, or None if it is a link to anything but instructions that this agent may read."""
    if entry.is_link and not ctx.disk.real(entry.path).lower().endswith(_INSTRUCTION_ENDINGS):
        return None
    return read_note(ctx.disk, entry, ctx.agent.workspace, ctx.owner)


def unchecked(entry: Entry, note: Note | None) -> Source:
    detail = "Codex picks this file, but the doctor could not read it"
    return Source(str(entry.path), "instructions", "never", "not checked", note, detail=detail)


def is_blank(data: bytes) -> bool:
    """Whether Codex finds no text in these bytes. To Codex, a byte order mark is text."""
    return not data.decode(errors="replace").strip()
