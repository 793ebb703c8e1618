"""What Cursor makes of a file in .cursor/rules: one of four types of rule, or none."""

from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.cursor.header import Header, header_of
from memory_doctor.hosts.cursor.misreadings import Misreading, misreadings_of
from memory_doctor.instructions.rules import Contents, Miss, when_matching
from memory_doctor.notes.tree import Note, note_text

# How the key of a problem begins that `cures` mends in the frontmatter.
HEADER_KEY = "frontmatter:"
_MENDABLE = replace(IGNORED, curable=True)
NO_HEADER = Miss(
    "refused",
    "Cursor drops a rule that does not begin with frontmatter between two lines of ---",
    "Give it frontmatter with `alwaysApply: true`, `globs` or a `description`.",
    code=_MENDABLE,
    key="no frontmatter",
)
_BY_NAME_ONLY = IGNORED.as_info().advising(
    "Nothing, if that is meant. Otherwise give it `alwaysApply: true`, `globs` or a `description`."
)


def parsed(disk: Disk, note: Note) -> tuple[Header | None, list[Misreading]]:
    def parse() -> tuple[Header | None, list[Misreading]]:
        header = header_of(text := note_text(disk, note))
        return header, list(misreadings_of(header, text)) if header and header.has_body else []

    return disk.derive((parsed, note.path), [note.path], parse)


def rule_contents(note: Note, header: Header, misreadings: list[Misreading]) -> Contents:
    source = Source(note.path, "instructions", "loaded", note=note, stripped=((1, header.end),))
    faults = [_problem_of(each, note) for each in misreadings]
    if header.value("alwaysApply") is True:
        return Contents(source, header.has_body, faults=faults)
    source = source._replace(fate="on_demand")
    if header.globs:
        source = source._replace(reason="path rule", detail=when_matching(header.globs))
    elif header.description:
        source = source._replace(reason="described", detail="when the agent picks it by its description")
    else:
        source = source._replace(reason="named", detail="when you name it with an @")
        if header.has_body and not faults:
            message = (
                "This rule has no alwaysApply, globs or description, so it applies only when you name it."
            )
            faults = [Problem(_BY_NAME_ONLY, message, note.path, key="manual")]
    return Contents(source, header.has_body, faults=faults)


def _problem_of(misreading: Misreading, note: Note) -> Problem:
    code = (_MENDABLE if misreading.is_certain else _MENDABLE.as_info()).advising(misreading.advice)
    return Problem(code, misreading.message, note.path, misreading.line, key=HEADER_KEY + misreading.key)


def misnamed(disk: Disk, path: Path, is_mentioned: bool) -> Miss:
    """Why a Markdown file of another name is no rule. One that a rule names is for the agent to open."""
    meant = path.with_suffix(".mdc")
    miss = Miss("wrong place", "a rule's name must end in .mdc", "Rename it so that it ends in .mdc.")
    if is_mentioned or path.stem.lower() in ("readme", "index", "changelog", "license"):
        return replace(miss, advice=None)
    if disk.look(meant).exists:
        return replace(miss, advice=f"Move its text into {meant.name}, or delete it.", is_common=True)
    return replace(miss, meant=meant)
