"""Reads the files that a search needs, and that a diagnosis names without reading them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.files.disk import Disk
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.notes.tree import Note
from memory_doctor.report.diagnosis import Diagnosis


def sources_with_notes(diagnosis: Diagnosis) -> Iterator[tuple[Source, Note]]:
    """Each source that may be read, with the skills that are borrowed from the user's agent."""
    ctx = _afresh(diagnosis)
    for source in diagnosis.facts.sources:
        is_unread_skill = source.listing and source.borrowed
        if note := read_instructions(ctx, Path(source.path), loads=True) if is_unread_skill else source.note:
            yield source, note


def unchecked_notes(diagnosis: Diagnosis) -> Iterator[Note | str]:
    """The project's files that are meant for some other agent, or the name of one that cannot be read."""
    ctx = _afresh(diagnosis)
    for path in diagnosis.results.unchecked:
        yield read_instructions(ctx, Path(path), loads=False) or diagnosis.namer.name(path)


def _afresh(diagnosis: Diagnosis) -> CheckContext:
    """Its context with a disk of its own, since threads share a diagnosis."""
    return replace(diagnosis.results.ctx, disk=Disk(diagnosis.fence))
