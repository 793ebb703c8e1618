"""Tells what kind of note one is: still a blank template, or of a type such as `user` or `feedback`."""

import re
from collections.abc import Sequence

from memory_doctor.files.disk import Disk
from memory_doctor.markdown import parse
from memory_doctor.markdown.lines import heading_level
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.similar_names import NOTE_TYPES
from memory_doctor.notes.tree import Note, note_bytes, note_text
from memory_doctor.patterns import lazy_pattern

_PROSE = lazy_pattern(r".*\.(?:mdc?|mdx|markdown|txt)|\.\w+rules", re.IGNORECASE)
_OF_A_PROJECT = lazy_pattern(
    r"(?:README|CHANGELOG|CONTRIBUTING|LICEN[CS]E|CMakeLists|(?i:readme|requirements|constraints))\b"
)
_LOG_NAME = lazy_pattern(
    r"(?<!\d)(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?[0-3]\d|(?<!\d)[0-3]\d[-_.][0-3]\d[-_.]20\d\d"
    r"|(?<![a-z])(?:(?:change|work|dev|chat|run)?logs?|journal|diary|diario|tagebuch)(?![a-z])"
    r"|日志|日誌|日记|日記|журнал|дневник",
    re.IGNORECASE,
)
_MOST_TEMPLATES = 5
_LARGEST_TEMPLATE_BYTES = 2048
_COMMENT = lazy_pattern(r"<!--.*?-->", re.DOTALL)
# A rule, an empty box, a hint in italics or brackets, a bare label, or "none yet".
_TEMPLATE_LINE = lazy_pattern(
    r"[-*_ ]*|- \[ \]|"
    r"(?:[-*>] )?(?:_.*_|\*[^*].*\*|\(.*\)|.{0,60}:\**(?: _.*_)?|(?i:no.{0,30} yet|empty)\.?)"
)
_TYPE_FIELD = re.compile(rb"""\n[ \t]*type:[ \t]*["']?(\w+)""")


def holds_only_templates(disk: Disk, notes: Sequence[Note]) -> bool:
    """Whether none of these notes says anything yet. That holds for no notes at all, too."""
    filled = []
    for note in notes:
        if note.is_filled:
            filled.append(note)
            if len(filled) > _MOST_TEMPLATES or note.stat.size > _LARGEST_TEMPLATE_BYTES or not note.facts:
                return False
    return all(_is_template(note_text(disk, note)) for note in filled)


def _is_template(text: str) -> bool:
    lines = _COMMENT.sub("", parse.body_of(text.encode()).decode().removeprefix("\ufeff")).splitlines()
    return all(heading_level(line) or _TEMPLATE_LINE.fullmatch(line) for line in map(str.strip, lines))


def type_of(disk: Disk, note: Note) -> str:
    """The type in the note's frontmatter, or else at the start of its name. It may have none."""
    data = note_bytes(disk, note) if note.facts else b""
    header = parse.front_matter_span(data)
    if header and (field := _TYPE_FIELD.search(data, 0, max(0, header.end))):
        return field[1].decode().lower()
    prefix = link_key(note.name).partition("-")[0]
    return prefix if prefix in NOTE_TYPES else ""


def is_instruction_text(name: str) -> bool:
    """Whether an imported file is written for the agent, and is no script, manifest or README."""
    return bool(_PROSE.fullmatch(name)) and not _OF_A_PROJECT.match(name)


def is_log(name: str) -> bool:
    """Whether a file's name holds a date, or a word for "log"."""
    return bool(_LOG_NAME.search(name))
