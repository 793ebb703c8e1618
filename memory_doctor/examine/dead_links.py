"""Works out what can be done about each dead link of the index."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from memory_doctor.checks.links import dead_links
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.examine.visit import Visit
from memory_doctor.scan.index_rows import parse_row
from memory_doctor.scan.namesakes import Namesakes
from memory_doctor.scan.note_facts import readable_text
from memory_doctor.scan.notes import Note, note_bytes
from memory_doctor.scan.references import link_key
from memory_doctor.scan.targets import Link


def explain_dead_links(visit: Visit, memory: Memory, index: Note, links: Sequence[Link]) -> Iterator[Problem]:
    """Report the links, each with the note that it means, or else with whether its row can go."""
    if not links:
        return
    lines = [*readable_text(note_bytes(visit.disk, index)).removeprefix("\ufeff").split("\n"), ""]
    notes = [note for note in memory.tree.notes if note.path != index.path and note.is_filled]
    namesakes = Namesakes(notes)
    listed = {row.name for row in map(parse_row, lines) if row}
    folders = {"", "memory", *(os.path.dirname(note.name) for note in notes)}
    earlier = visit.options.earlier
    recorded = {each.name: each.sha256 for each in earlier.files()} if earlier else {}
    for link, problem in zip(links, dead_links(index.path, links), strict=True):
        name = os.path.normpath(unquote(link.target.partition("#")[0]))
        if name in recorded:
            # Unless the note was only renamed, it is to be restored, and its row is still needed.
            meant = [note for note in notes if note.facts and note.facts.sha256 == recorded[name]]
        elif os.path.dirname(name) in folders and Path(name).suffix.lower() in ("", ".md"):
            close = (note for note in namesakes.close_to(link_key(name)) if note.name not in listed)
            meant = namesakes.spelt_like(link_key(name)) or list(close)
        else:
            meant = []
        if len(meant) == 1:
            yield replace(problem, meant=Path(meant[0].path))
        else:
            yield replace(problem, is_spare_row=name not in recorded and _is_only_a_row(lines, link))


def _is_only_a_row(lines: Sequence[str], link: Link) -> bool:
    """Whether the link's line is a row with nothing else in it, and nothing that continues it below."""
    if link.line >= len(lines):
        return False
    line, below = lines[link.line - 1 : link.line + 1]
    row = parse_row(line)
    is_continued = bool(below.strip()) and _indent(below) > _indent(line)
    return row is not None and row.is_only_a_pointer and not is_continued


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
