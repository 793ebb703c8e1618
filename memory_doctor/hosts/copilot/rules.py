"""Copilot's folders of rules, and the frontmatter that ties a rule to certain paths."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory_doctor.core.source import Source
from memory_doctor.files.disk import Disk
from memory_doctor.files.walk import walk_skills
from memory_doctor.instructions.front_matter import fields_by_line, fields_of
from memory_doctor.instructions.rules import Lookup, Miss, Origin, when_matching
from memory_doctor.notes.tree import Note, note_text

ENDING = ".instructions.md"
_HEADER = re.compile(r"\ufeff?---[ \t\r]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_EVERYTHING = ("", "*", "**", "**/*")
_ITS_OWN_NAMES = {"coding-agent", "cloud-agent"}
_NOT_ENTERED = Miss("wrong place", "Copilot passes over a name that begins with a dot")
_LINKED = Miss("wrong place", "Copilot follows no link to a folder of rules", "Link to each file instead.")


def markdown_in(disk: Disk, folder: Path) -> list[Path]:
    """The Markdown files at any depth, in Copilot's order."""
    if not disk.names_or_none(folder) or not disk.may_read(folder):
        return []
    # A survey shows neither the files that a cure is about to create, nor new ones to the hook.
    folders = {folder, *((folder / name).parent for name in disk.survey(walk_skills, folder).files)}
    paths = (
        each / name for each in folders for name in disk.names_or_none(each) if name.lower().endswith(".md")
    )
    return sorted(each for each in paths if not disk.look(each).is_directory)


def rules_in(disk: Disk, folder: Path, origin: Origin, ending: str = ENDING) -> Lookup:
    """The rules in a folder, with the files among them that Copilot passes over."""
    verdicts = [(path, _obstacle(disk, folder, path, ending)) for path in markdown_in(disk, folder)]
    missed = [(path, miss) for path, miss in verdicts if miss]
    return Lookup([[path for path, miss in verdicts if not miss]], origin, near_misses=lambda winner: missed)


def _obstacle(disk: Disk, folder: Path, path: Path, ending: str) -> Miss | None:
    inner = path.relative_to(folder)
    if any(part.startswith(".") for part in inner.parts):
        return _NOT_ENTERED
    if not path.name.lower().endswith(ending):
        return _misnamed(disk, path)
    return None if disk.real(path.parent) == os.path.normpath(disk.real(folder) / inner.parent) else _LINKED


def _misnamed(disk: Disk, path: Path) -> Miss:
    """A file is plainly meant as a rule if it has `applyTo`, or nearly the ending. Others may be pages."""
    stem = re.sub(r"(?i)[._-]?instructions?$", "", path.stem)
    meant = path.with_name((stem or "general") + ENDING)
    head = b"" if disk.look(path).is_link else disk.start_of(path, 2000)
    is_meant = stem != path.stem or b"\napplyTo:" in head
    advice = None if path.stem.lower() in ("readme", "index") else f"Give it a name that ends in {ENDING}."
    return Miss("wrong place", f"the name of a rule must end in {ENDING}", advice, not is_meant, meant=meant)


def rule_source(disk: Disk, note: Note) -> Source:
    """A rule for all files loads with its frontmatter. Of any other, the prompt has a row in a table."""
    fields = disk.derive((_fields, note.path), [note.path], lambda: _fields(note_text(disk, note)))
    if _ITS_OWN_NAMES.intersection(_strings(fields.get("excludeAgent"))):
        return Source.of(
            note, "instructions", "never", "switched off", "its excludeAgent leaves Copilot CLI out"
        )
    patterns = list(_strings(fields.get("applyTo"))) or list(_strings(fields.get("paths")))
    if ", ".join(patterns).strip() in _EVERYTHING:
        return Source.of(note, "instructions", "loaded")
    return Source.of(note, "instructions", "on_demand", "path rule", when_matching(patterns))


def _fields(text: str) -> dict[str, Any]:
    header = found[1] if (found := _HEADER.match(text)) else ""
    by_line = {key: value.strip("\"'") for key, value in fields_by_line(header).items()}
    return fields_of(header, ("applyTo", "paths")) or by_line


def _strings(value: object) -> Iterator[str]:
    return (
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each
    )
