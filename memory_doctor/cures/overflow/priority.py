"""Which parts of a file are moved first: the oldest and the least needed."""

import re
import time
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from memory_doctor.cures.context import CureContext
from memory_doctor.markdown.blocks import Block, lines_of
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.kinds import type_of
from memory_doctor.notes.tree import Note

# A section of up to this many lines and characters moves whole, unless it is a list of notes.
_SECTION_LINES, _SECTION_LENGTH = 40, 3000
_UNDATED = "9999"
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/.年]([01]?\d)(?:[-/.月]([0-3]?\d))?(?!\d)")
_NOTE_NAME = re.compile(r"(?<![\w-])([\w-]++)\.md\b|\[\[([^\[\]|#\n]++)")
_PERSONAL_TYPES = ("user", "feedback")
_PERSONAL_HEADING = re.compile(
    r"\b(?:user|feedback|preferences?|about (?:me|you)|(?:my|your|the) human|owner"
    r"|identity|profile|who (?:i am|you are))\b|用户|偏好|主人",
    re.IGNORECASE,
)
_PERSONAL_TEXT = re.compile(r"\b(?:the user|user's|prefers?|feedback)\b|\A\W*user\b|用户|偏好", re.IGNORECASE)
_BINDING_HEADING = re.compile(
    r"\b(?:rules?|safety|security|critical|important|never|always|boundaries|red lines|pinned|core|lessons)\b"
    r"|\b(?:mandatory|must|policy|principles|key facts|every session|startup)\b"
    r"|规则|安全|原则|铁律|红线|强制|必须",
    re.IGNORECASE,
)
_LASTING_ENTRY = re.compile(
    r"\b(?:never|always|must|approval|permission|preferences?)\b"
    r"|\A\W*(?:name|pronouns|time ?zone)\b|必须|禁止",
    re.IGNORECASE,
)
_FINISHED_HEADING = re.compile(
    r"\b(?:archived?|completed?|done|resolved|obsolete|deprecated|superseded|promoted)\b", re.IGNORECASE
)


class Need(IntEnum):
    FINISHED = 0
    ORDINARY = 1
    # Standing rules, and what opens a file.
    BINDING = 2
    PERSONAL = 3


class Rank(NamedTuple):
    """The lowest moves first. What has no date is taken to be current."""

    need: Need
    date: str


def rank_of_text(text: str) -> Rank:
    return Rank(Need.PERSONAL if _PERSONAL_TEXT.search(text) else Need.ORDINARY, _newest_date(text))


def rank_of_entry(text: str) -> Rank:
    """The rank of a Hermes entry, which has no heading to say that it is a rule or who the user is."""
    rank = rank_of_text(text)
    return rank._replace(need=Need.PERSONAL) if _LASTING_ENTRY.search(text) else rank


def moving_order(ctx: CureContext, blocks: Sequence[Block], *, are_instructions: bool) -> list[list[Block]]:
    """The blocks, in the groups that move together, in the order in which they go.

    Among equals, memory goes from the top, since it grows at the end. Instructions go from the end.
    """
    memory = ctx.diagnosis.facts.memory
    notes = memory.by_link_key if memory else {}

    def linked(block: Block) -> list[Rank]:
        keys = (link_key(name or wiki) for name, wiki in _NOTE_NAME.findall(block.text))
        return [_rank_of_note(ctx, notes[key]) for key in keys if key in notes]

    def rank(group: list[Block]) -> Rank:
        ranks = [_rank(block, linked(block), are_instructions) for block in group]
        dates = [each.date for each in ranks if each.date != _UNDATED]
        return Rank(max(each.need for each in ranks), max(dates, default=_UNDATED))

    groups = list(_groups(blocks))
    return sorted(reversed(groups) if are_instructions else groups, key=rank)


def _groups(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Each short section with its subsections, and the other blocks one by one."""
    under: dict[Block, list[Block]] = {}
    for block in blocks:
        for heading in block.section:
            under.setdefault(heading, []).append(block)
    whole = {heading for heading, section in under.items() if _moves_whole(section, len(blocks))}

    def outermost(block: Block) -> Block:
        return next((heading for heading in block.section if heading in whole), block)

    return (list(group) for _, group in groupby(blocks, key=outermost))


def _moves_whole(section: Sequence[Block], blocks_in_file: int) -> bool:
    lines = lines_of(section)
    is_short = len(lines) <= _SECTION_LINES and sum(map(len, lines)) <= _SECTION_LENGTH
    is_index = 2 * sum(block.kind == "row" and block.names_a_note for block in section) > len(section)
    return is_short and not is_index and len(section) < blocks_in_file


def _rank(block: Block, linked: Sequence[Rank], is_instruction: bool) -> Rank:
    # A title such as "User memory" says nothing of any one part.
    headings = " ".join(each.text for each in block.section if each.level > 1 or not _is_title(each))
    own = rank_of_text(block.text)
    dates = (own.date, _newest_date(headings), max((each.date for each in linked), default=_UNDATED))
    date = next((each for each in dates if each != _UNDATED), _UNDATED)
    if _FINISHED_HEADING.search(headings) and not any(each.need is Need.PERSONAL for each in linked):
        return Rank(Need.FINISHED, date)
    if _PERSONAL_HEADING.search(headings):
        return Rank(Need.PERSONAL, date)
    is_opening = not headings and block.kind == "text" and date == _UNDATED
    standing = Need.BINDING if is_opening or _BINDING_HEADING.search(headings) else Need.ORDINARY
    if is_instruction:  # any instruction may mention the user, and is not about them for that
        return Rank(standing, date)
    return Rank(max(standing, *(each.need for each in linked or [own])), date)


def _is_title(heading: Block) -> bool:
    return bool(re.search(r"memor|\.md\b|index", heading.text, re.IGNORECASE))


def _rank_of_note(ctx: CureContext, note: Note) -> Rank:
    kind = type_of(ctx.disk, note)
    changed = time.strftime("%Y-%m-%d", time.gmtime(note.stat.mtime_ns // 10**9))
    return Rank(Need.PERSONAL if kind in _PERSONAL_TYPES else Need.ORDINARY, changed)


def _newest_date(text: str) -> str:
    dates = (f"{year}-{month:0>2}-{day:0>2}" for year, month, day in _DATE.findall(text))
    return max(dates, default=_UNDATED)
