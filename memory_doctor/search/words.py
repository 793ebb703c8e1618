"""Finds words in a text, whatever their case, order and accents."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from memory_doctor.core.source import Lines
from memory_doctor.errors import InvalidInput
from memory_doctor.markdown.lines import fence_of, heading_level, item_marker
from memory_doctor.notes.facts import readable_text

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, in which no space shows where a word ends.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
    "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
)
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_LETTER = rf"[^\W_{_UNSPACED}]"
# Accents, Hebrew and Arabic vowel signs, and characters without a shape. Kana's voicing marks are no accents.
_IGNORED = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]")
# Letters whose accent Unicode does not take apart.
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i"}
_LONGEST_WHOLE_WORD = 3
_MOST_LINES = 8


class _Term(NamedTuple):
    # What a text must contain for the pattern to be worth trying.
    hint: str
    pattern: re.Pattern[str]


class Words:
    """The words that a user asks about.

    A word also matches as the start of a longer one, unless it is a number or has three letters at most.
    """

    def __init__(self, text: str) -> None:
        words = _split(_fold(text))
        if not words:
            raise InvalidInput("Give at least one word to look for.")
        self._terms = [_term(word) for word in words]
        self._parts = [_term(part) for part in dict.fromkeys(p for word in words for p in _parts_of(word))]

    def passages(self, text: str) -> Iterator[Lines]:
        """Each shortest run of a paragraph's lines that holds all the words, in a `searchable` text."""
        if not all(term.hint in text and term.pattern.search(text) for term in self._terms):
            return
        lines = text.split("\n")
        latest: dict[int, int] = {}
        for last, hits in sorted(_hits_by_last_line(self._terms, text, lines).items()):
            latest |= hits
            first = min(latest.values())
            if len(latest) == len(self._terms) and _is_one_paragraph(lines, first, last):
                yield first, last
                latest = {}

    def share_at_most(self, text: str) -> float:
        """A cheap upper bound on the share of the words that one line of this text holds."""
        return sum(part.hint in text for part in self._parts) / len(self._parts)

    def nearest(self, text: str) -> tuple[float, int]:
        """The greatest share of the words that one line holds, and that line's number."""
        hits = _hits_by_last_line(self._parts, text, text.split("\n"))
        counts = Counter({line: len(found) for line, found in sorted(hits.items())})
        line, count = counts.most_common(1)[0] if counts else (1, 0)
        return count / len(self._parts), line


def searchable(data: bytes) -> str:
    """A file's text without case and accents. Its lines keep their numbers."""
    return _fold(readable_text(data))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    for stroked, plain in _STROKED.items():
        text = text.replace(stroked, plain)
    return unicodedata.normalize("NFC", text)


def _split(text: str) -> list[str]:
    runs = groupby(text, lambda char: unicodedata.category(char)[0] in "LMN")
    words = (word for is_word, run in runs if is_word for word in _UNSPACED_RUN.split("".join(run)))
    return list(dict.fromkeys(filter(None, words)))


def _parts_of(word: str) -> list[str]:
    """What counts towards a partial match: a word, or each pair of characters where words are not spaced."""
    return ["".join(pair) for pair in pairwise(word)] or [word] if _UNSPACED_RUN.match(word) else [word]


def _term(word: str) -> _Term:
    if _UNSPACED_RUN.match(word):
        return _Term(word[0], re.compile(r"(?:[ \t\r]*\n[ \t>]*| )?".join(word)))
    end = r"(?!\d)" if word.isdigit() else f"(?!{_LETTER})" if len(word) <= _LONGEST_WHOLE_WORD else ""
    # The look behind comes after the word, as a pattern that starts with a literal is many times faster.
    before = r"\d" if word.isdigit() else _LETTER
    return _Term(word, re.compile(f"{word}(?<!{before}{word}){end}"))


def _hits_by_last_line(terms: list[_Term], text: str, lines: list[str]) -> dict[int, dict[int, int]]:
    """For each line on which terms end, the line on which each of them starts, by the term's index."""
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    hits: dict[int, dict[int, int]] = defaultdict(dict)
    for index, term in enumerate(terms):
        for found in term.pattern.finditer(text):
            hits[bisect_right(starts, found.end() - 1)][index] = bisect_right(starts, found.start())
    return hits


def _is_one_paragraph(lines: list[str], first: int, last: int) -> bool:
    if first == last or last - first >= _MOST_LINES:
        return first == last
    run = [line.lstrip(" \t>") for line in lines[first - 1 : last]]
    return not any(map(_stands_alone, run)) and not any(map(item_marker, run[1:]))


def _stands_alone(line: str) -> bool:
    """A blank, a rule, an underline, the sign between two entries, a heading, a fence or a table's row."""
    return bool(not line.strip("-*_=§ \t\r") or heading_level(line) or fence_of(line) or line[0] == "|")
