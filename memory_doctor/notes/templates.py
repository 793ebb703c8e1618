"""Tells a note that says something from one that is still a blank form."""

import re
from collections.abc import Sequence

from memory_doctor.files.disk import Disk
from memory_doctor.markdown.lines import heading_level
from memory_doctor.markdown.parse import body_of
from memory_doctor.notes.tree import Note, note_text
from memory_doctor.patterns import lazy_pattern

_MOST_TEMPLATES = 5
_LARGEST_TEMPLATE_BYTES = 2048
_COMMENT = lazy_pattern(r"<!--.*?-->", re.DOTALL)
# A rule, an empty box, a hint in italics or brackets, a bare label, or "none yet".
_FORM_LINE = lazy_pattern(
    r"[-*_ ]*|- \[ \]|"
    r"(?:[-*>] )?(?:_.*_|\*[^*].*\*|\(.*\)|.{0,60}:\**(?: _.*_)?|(?i:no.{0,30} yet|empty)\.?)"
)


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
    lines = _COMMENT.sub("", body_of(text.encode()).decode().removeprefix("\ufeff")).splitlines()
    return all(heading_level(line) or _FORM_LINE.fullmatch(line) for line in map(str.strip, lines))
