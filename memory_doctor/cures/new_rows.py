"""Adds rows to an index for topic files, in the index's own style and beside rows like them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from statistics import mode

from memory_doctor.checks.topics import is_listable
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure
from memory_doctor.cures.merging import with_added
from memory_doctor.cures.rules import cure_for
from memory_doctor.files.disk import Disk
from memory_doctor.markdown.lines import Row, parse_row
from memory_doctor.markdown.outline import Outline
from memory_doctor.markdown.references import link_destination, link_key
from memory_doctor.notes.captions import Caption, caption_of
from memory_doctor.notes.kinds import type_of
from memory_doctor.notes.similar_names import NOTE_TYPES
from memory_doctor.notes.tree import Note
from memory_doctor.text import counted

_OTHER_NOTES = "Other notes"
_USUAL_ROW = Row("- ", "", "link", "", "", " — ", "")


@cure_for("content.unlisted", applies=is_listable, per="code")
def list_topic_files(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    memory = ctx.diagnosis.memory
    assert memory
    paths = {str(problem.path) for problem in problems}
    unlisted = [note for note in memory.tree.notes if note.path in paths]
    index = ctx.document(ctx.agent.workspace / "MEMORY.md")
    return Cure(
        "safe",
        f"MEMORY.md gains {counted(len(unlisted), 'row')}, since the agent knows only of listed notes.",
        (index.change(with_rows(ctx.disk, index.lines, memory.tree.notes, unlisted)),),
    )


def with_rows(disk: Disk, lines: Sequence[str], notes: Sequence[Note], unlisted: Sequence[Note]) -> list[str]:
    """An index's lines, with a row for each unlisted note. `notes` are all that its rows may name."""
    index = _Index(disk, lines, notes)
    added: dict[int, list[str]] = defaultdict(list)
    homeless = []
    for note in unlisted:
        caption = caption_of(disk, note)
        if (at := index.row_to_follow(note)) is not None:
            added[index.outline.end_of_item(at)].append(index.row_like(at, note, caption))
        else:
            homeless.append(_written(index.usual_style, note, caption))
    if homeless:
        added[index.outline.end_of_section()] += [*index.heading_for_others(), *homeless]
    return with_added(lines, added)


class _Index:
    def __init__(self, disk: Disk, lines: Sequence[str], notes: Sequence[Note]) -> None:
        self.outline = Outline(lines)
        self._type_of = cache(partial(type_of, disk))
        by_key = {link_key(note.name): note for note in notes}
        parsed = {at: parse_row(line) for at, line in enumerate(lines) if self.outline.is_text(at)}
        self._rows = {at: row for at, row in parsed.items() if row and link_key(row.name) in by_key}
        self._notes = {at: by_key[link_key(row.name)] for at, row in self._rows.items()}
        self._sections: dict[int | None, list[int]] = defaultdict(list)
        for at in self._rows:
            self._sections[self.outline.heading_over(at)].append(at)
        listed = [row for row in self._rows.values() if not row.is_in_table]
        self._separator = mode([row.separator for row in listed if row.separator] or [_USUAL_ROW.separator])
        self.usual_style = (listed or [_USUAL_ROW])[0]._replace(lead="- ", separator=self._separator)

    def row_to_follow(self, note: Note) -> int | None:
        """The row after which the note fits, or None where every section is about something else."""
        rows = self._section_for(note)
        if not rows:
            return None
        outermost = min(self._rows[at].lead.index(self._rows[at].lead.strip()) for at in rows)
        rows = [at for at in rows if self._rows[at].lead[outermost] not in " \t"]
        alike = [n for n, at in enumerate(rows) if self._type_of(self._notes[at]) == self._type_of(note)]
        is_grouped = alike and alike[-1] - alike[0] + 1 == len(alike)
        return rows[alike[-1] if is_grouped and not self._rows[rows[0]].lead[outermost].isdigit() else -1]

    def row_like(self, at: int, note: Note, caption: Caption) -> str:
        row = self._rows[at]
        if row.is_in_table:
            cells = len(re.findall(r"(?<!\\)\|", self.outline.lines[at].strip().removesuffix("|")))
            caption = Caption(*(text.replace("|", r"\|") for text in caption))
            first = _written(row, note, caption._replace(summary=""))
            return " | ".join([first, caption.summary, *[""] * cells][:cells]) + " |"
        lead = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), row.lead)
        return _written(row._replace(lead=lead, separator=self._separator), note, caption)

    def heading_for_others(self) -> list[str]:
        """The lines that set new rows apart from the last section, where the index has sections."""
        levels = [each.level for at, each in self.outline.headings.items() if at != self.outline.title]
        return ["", f"{'#' * min(levels)} {_OTHER_NOTES}", ""] if levels else []

    def _section_for(self, note: Note) -> list[int]:
        kind, headings = self._type_of(note), self.outline.headings
        titles = {at: headings[at].title.lower() if at is not None else "" for at in self._sections}
        general = [at for at in self._sections if at in (None, self.outline.title)]
        for found in (
            [at for at, title in titles.items() if kind and title.removesuffix("s") == kind],
            [
                at
                for at, rows in self._sections.items()
                if any(_share_a_subject(self._notes[r], note) for r in rows)
            ],
            [at for at, rows in self._sections.items() if kind and self._is_only_of(kind, rows)],
            [at for at, title in titles.items() if title == _OTHER_NOTES.lower()],
            general[:1],
        ):
            if len(found) == 1:
                return self._sections[found[0]]
        return []

    def _is_only_of(self, kind: str, rows: Sequence[int]) -> bool:
        """Whether these rows are those of all the listed notes of one type, and no others."""
        return len(rows) > 1 and rows == [
            at for at, note in self._notes.items() if self._type_of(note) == kind
        ]


def _written(style: Row, note: Note, caption: Caption) -> str:
    destination = link_destination(note.name)
    if style.form == "link" or destination != note.name:
        label = destination if style.label.endswith(".md") and destination == note.name else caption.title
        reference = f"[{label}]({'./' * style.target.startswith('./')}{destination})"
    else:
        reference = {"wiki": f"[[{note.name[:-3]}]]", "code": f"`{note.name}`", "bare": note.name}[style.form]
    summary = style.separator + caption.summary if caption.summary else ""
    return f"{style.lead}{style.emphasis}{reference}{style.emphasis}{summary}"


def _share_a_subject(one: Note, other: Note) -> bool:
    """Whether two notes lie in one subfolder, or their names begin with the same two words after any type."""
    if folder := os.path.dirname(one.name):
        return folder == os.path.dirname(other.name)
    words = ([w for w in link_key(note.name).split("-") if w not in NOTE_TYPES][:2] for note in (one, other))
    pairs = list(zip(*words, strict=False))
    return bool(pairs) and all(left == right for left, right in pairs)
