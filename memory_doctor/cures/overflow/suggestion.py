"""Which text the doctor suggests for the archive, and in what order. It goes by words, dates and marks."""

import re
import statistics
import time
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from memory_doctor.cures.context import CureContext
from memory_doctor.markdown.blocks import Block
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.kinds import type_of
from memory_doctor.notes.tree import Note

_DAY_SECONDS = 86_400
_RECENT_DAYS = 14
OPENING_LINES = 8
_UNDATED = "9999"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/.年]([01]?\d)(?:[-/.月]([0-3]?\d))?(?!\d)")
_DATE_IN_WORDS = re.compile(
    rf"\b(?:([0-3]?\d) )?({'|'.join(_MONTHS)})[a-z]{{0,6}}\.? (?:([0-3]?\d)(?:st|nd|rd|th)?,? )?(20\d\d)\b",
    re.IGNORECASE,
)
_NOTE_NAME = re.compile(r"(?<![\w-])([\w-]++)\.md\b|\[\[([^\[\]|#\n]++)")
_PERSONAL_TYPES = ("user", "feedback")

_URGENT = re.compile(
    r"[🚨⚠❗‼🔴🔥⛔🛑🚫📌⭐⏳🚧]|\[ \]|\b(?:TODO|WIP|P0|NOW|NEXT|OPEN|ACTIVE|NOT?)\b"
    r"|(?i:\b(?:urgent|important|critical|warning|deadline|blocked|blocker|pending|unresolved|in progress)\b)"
    r"|紧急|緊急|重要|注意|待办|待辦|进行中"
)
_RULE = re.compile(
    r"\b(?:never|always|must|shall|should|do not|don['\u2019]t|avoid|ensure|make sure|be sure|remember to"
    r"|required|mandatory|forbidden|not allowed|prefers?|approval|permission|rules?"
    r"|nunca|siempre|sempre|niemals|immer|jamais|toujours|никогда|всегда|нельзя)\b"
    r"|(?:^[\s>*+\d.)_-]*|[.!] )(?:use|run|keep|ask|check|write|add|follow|call|put|read|update|commit|send"
    r"|treat|include|reply|respond|be|stop|wait|confirm|verify|capture|skip|save|make|no|only|if|when|before"
    r"|after)[* ]"
    r"|必须|必須|禁止|不要|不得|不能|切勿|务必|務必|永远|永遠|绝不|絕不|严禁|嚴禁|一定要|必ず|반드시|금지|필수|절대",
    re.IGNORECASE | re.MULTILINE,
)
_PERSONAL = re.compile(
    r"\b(?:feedback|preferences?|hates|dislikes|wants|asks|values|family|wife|husband|partner|children|health"
    r"|allerg\w+|birthday|born)\b|\A\W*(?:name|age|pronouns|time ?zone|e-?mail|phone)\b|偏好",
    re.IGNORECASE,
)
# In any language, capitals stress a word. An abbreviation is shorter, or has few vowels.
_STRESSED = re.compile(r"(?<![\w`./-])(?=(?:[A-Z]*?[AEIOU]){2})[A-Z]{5,}(?![\w`/-]|\.\w)")
_OF_THE_USER = re.compile(r"\b(?:the user|user's)\b|\A\W*user\b|用户|用戶", re.IGNORECASE)
_LASTING_HEADING = re.compile(
    r"\b(?:user|feedback|preferences?|about (?:me|you)|(?:my|your|the) human|owner|identity|profile|people"
    r"|who (?:i am|you are)|safety|security|boundaries|red lines|pinned|core|lessons?|policy|principles"
    r"|key facts|every session|startup|workflow|conventions|guidelines|gotchas|current|active|open|todo"
    r"|commands|learn(?:ed|ings?)|family|locations?|contacts?)\b"
    r"|用户|用戶|偏好|主人|规则|規則|安全|原则|原則|铁律|红线|强制|核心|教训|教訓|当前",
    re.IGNORECASE,
)
_STEP_HEADING = re.compile(r"^#+ (?:step )?\d{1,2}[.):] ", re.IGNORECASE | re.MULTILINE)
_FINISHED_HEADING = re.compile(
    r"\b(?:archived?|completed?|done|resolved|obsolete|deprecated|superseded|promoted)\b", re.IGNORECASE
)


class Rank(NamedTuple):
    """The lowest is suggested first. What has no date is taken to be current."""

    # What is about the user, or is one of several numbered steps.
    is_last_resort: bool
    is_unfinished: bool
    date: str


def rank_of_all(ranks: Sequence[Rank | None]) -> Rank | None:
    """The rank of texts that move together."""
    known = [each for each in ranks if each]
    if len(known) < len(ranks):
        return None
    dates = (each.date for each in known if each.date != _UNDATED)
    flags = any(each.is_last_resort for each in known), any(each.is_unfinished for each in known)
    return Rank(*flags, max(dates, default=_UNDATED))


class Ranker:
    """Ranks the texts of one agent. What is recent, urgent, a rule or personal gets no rank."""

    def __init__(self, ctx: CureContext, *, are_instructions: bool = False) -> None:
        self._are_instructions = are_instructions
        now, memory = ctx.diagnosis.options.now, ctx.diagnosis.facts.memory
        self._recently = (now.timestamp() if now else time.time()) - _RECENT_DAYS * _DAY_SECONDS
        self._disk, self._notes = ctx.disk, memory.by_link_key if memory else {}

    def of_text(self, text: str) -> Rank | None:
        date = _newest_date(text)
        if _day(self._recently) <= date < _UNDATED or any(each.search(text) for each in (_URGENT, _RULE)):
            return None
        if not self._are_instructions and (_PERSONAL.search(text) or _STRESSED.search(text)):
            return None
        return Rank(bool(_OF_THE_USER.search(text)), True, date)

    def of_block(self, block: Block, line: int, headings: str, *, is_in_sections: bool) -> Rank | None:
        """The rank of a block that starts on this line below its file's title, under these headings."""
        is_preamble = is_in_sections and not headings and block.kind == "text"
        if is_preamble or (line <= OPENING_LINES and not (self._are_instructions and headings)):
            return None
        own, above = self.of_text(block.text), self.of_text(headings)
        keys = () if self._are_instructions else (link_key(a or b) for a, b in _NOTE_NAME.findall(block.text))
        linked = rank_of_all([self._of_note(self._notes[key]) for key in keys if key in self._notes])
        if not (own and above and linked) or _LASTING_HEADING.search(headings):
            return None
        date = next((each.date for each in (own, above, linked) if each.date != _UNDATED), _UNDATED)
        is_last_resort = own.is_last_resort or bool(_STEP_HEADING.search(headings))
        return Rank(is_last_resort, not _FINISHED_HEADING.search(headings), date)

    def _of_note(self, note: Note) -> Rank | None:
        changed = note.stat.mtime_ns / 1e9
        # A folder that was copied has only new files.
        is_recent = changed > max(self._recently, self._usual_time + _DAY_SECONDS)
        return (
            None
            if is_recent or type_of(self._disk, note) in _PERSONAL_TYPES
            else Rank(False, True, _day(changed))
        )

    @cached_property
    def _usual_time(self) -> float:
        return statistics.median_low(note.stat.mtime_ns for note in self._notes.values()) / 1e9


def _day(epoch_seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(epoch_seconds))


def _newest_date(text: str) -> str:
    """A date without a day is its month's last."""
    dates = _DATE.findall(text)
    for before, month, after, year in _DATE_IN_WORDS.findall(text):
        dates.append((year, _MONTHS.index(month.lower()) + 1, before or after))
    return max((f"{year}-{month:0>2}-{day or 31:0>2}" for year, month, day in dates), default=_UNDATED)
