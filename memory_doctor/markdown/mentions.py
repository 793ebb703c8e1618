"""Finds the files and the scripts that an instruction text names as things that are there.

What the words around it show to be an example, an output, a ban or a thing of the past is left out.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memory_doctor.markdown import parse
from memory_doctor.markdown.lines import fence_of, heading_level, is_label, item_marker
from memory_doctor.markdown.shell import Script, scripts_in
from memory_doctor.patterns import lazy_pattern

# A `plain` block has no language, and `other` is a comment, the frontmatter or a listing in some language.
Kind = Literal["prose", "span", "shell", "plain", "other"]

_SHELLS = ("sh", "bash", "zsh", "fish", "shell", "console", "shell-session", "powershell", "pwsh")
# How far to each side the words of a sentence count.
_REACH = 240
_LONGEST_PATH = 400
# What stands directly before or after it would make it part of a URL, a pattern, an import or a string.
_WORD = lazy_pattern(r"""(?<![\w./@+*{}<>$~:%\\="'-])[\w.][\w./@+-]*+(?![*{<$(\\%])""")
_PATH = lazy_pattern(r"(?:[\w.@+-]++/)*+[\w.@+-]*\.[A-Za-z][A-Za-z0-9]{0,9}")
_SENTENCE_END = lazy_pattern(
    r"(?<!\be\.g)(?<!\bi\.e)[.!?][*_)]*+\s|\n[ \t>]*+(?:\r?\n|[-*+] |\d++[.)] |[#|]|```|~~~)|^#.*+$", re.M
)
_NAMES = lazy_pattern(r"`[^`\n]*+`|(?<![\w./-])[\w.-]*+/[\w./-]*+|\b[\w-]++\.(?!g\.)\w++")
_PAST = (
    r"removed|deleted|dropped|renamed|moved|replace[ds]|superseded|migrated|merged|retired|obsolete"
    r"|deprecated|gone|legacy|former(?:ly)?|previously|no longer|any ?more|(?<!is )(?<!are )used to|was|were"
    r"|there is no|(?:not|n't) exist"
)
_IS_NOT_THERE = lazy_pattern(
    rf"\b(?:{_PAST}|if (?:\S+ ){{0,4}}(?:exists?|present|missing|absent|has|have)|optional|git-?ignored"
    r"|untracked|upstream|(?:other|another|their) (?:repo|repository|project))\b",
    re.I,
)
_LEADS_TO_NOTHING = lazy_pattern(
    r"\b(?:e\.g\b|(?:for instance|examples?|such as|like|old|instead of|rather than|branch(?:es)?"
    r"|git (?:checkout|switch|show|log|rm|mv))\b"
    r"|(?:not|n't|never|avoid|no) (?:\w+ )?(?:re-?)?(?:add|creat|introduc|restor|commit|bring|us[ei]|look)"
    r"|(?:not|no|add(?: an?)?(?: new)?|delete|remove|rm|touch|import|from)\W*+$(?<!from `)"
    r"|(?:generat|creat|writ|produc|emit|output|sav)(?:e|es|ed|s|ing|ten)?\b"
    r"(?!.*\b(?:by|from|with|run|using|via|see|in)\b))"
    r"|(?:[^-]>|\s-o|--out\w*+) $",
    re.I | re.S,
)
_FOLLOWS_NOTHING = lazy_pattern(
    r"[`*\s(:|—–-]*+(?:(?:is|are|gets|will be|an?|the) )*+(?:auto-?)?"
    r"(?:generated|created|written|built|(?:build )?output|branch)\b|`?\]\(\w++:",
    re.I,
)
_INTRODUCES_NOTHING = lazy_pattern(
    rf"\b(?:{_PAST}|examples?|generated|outputs?|history|changelog|do not|don't|never|bad|wrong)\b", re.I
)
_NEGATION = lazy_pattern(r"\b(?:not|never|no|avoid)\b|n't\b", re.I)


class NamedPath(NamedTuple):
    """A path as it is written, with its place in the text, in characters."""

    written: str
    start: int
    line: int


class NamedScript(NamedTuple):
    script: Script
    start: int
    line: int


class _Stretch(NamedTuple):
    kind: Kind
    start: int
    end: int


class Mentions:
    """What one text names. It raises `TooDense` as the parser does."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._stretches = list(_stretches(text))
        self._starts = [each.start for each in self._stretches]
        self._lines = text.split("\n")
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self._introductions: list[tuple[str, ...]] = []

    def paths(self) -> Iterator[NamedPath]:
        """Each whole relative path with an ending. A bare name counts only as code or as a link's target."""
        for kind, start, end in self._stretches:
            for found in () if kind == "other" else _WORD.finditer(self.text, start, end):
                written, at = found[0].rstrip("."), found.start()
                is_marked = "/" in written or kind in ("span", "shell") or self.text.endswith("](", 0, at)
                if is_marked and is_path(written):
                    yield NamedPath(written, at, self._line_at(at))

    def scripts(self) -> Iterator[NamedScript]:
        for kind, start, end in self._stretches:
            if kind in ("span", "shell", "plain"):
                code = self.text[start:end]
                found = scripts_in(code.replace("`", " "), may_be_prose=kind == "plain")
                yield from (NamedScript(each, start + at, self._line_at(start + at)) for each, at in found)

    def is_meant(self, mention: NamedPath | NamedScript) -> bool:
        """Whether the text takes it to be there now, as far as English words tell."""
        start = mention.start
        stretch = self._stretches[bisect_right(self._starts, start) - 1]
        if isinstance(mention, NamedPath):
            end = start + len(mention.written)
        else:
            start, end = (stretch.start, stretch.end) if stretch.kind == "span" else (start, start)
        before, after = self._sentence_around(start, end, is_one_line=stretch.kind in ("shell", "plain"))
        lead, sentence = _NAMES.sub("_X", before), _NAMES.sub("_X", f"{before}X{after}")
        introductions = self._introductions_of(mention.line)
        return not (
            _IS_NOT_THERE.search(" ".join(sentence.split()))
            or _LEADS_TO_NOTHING.search(lead)
            or _FOLLOWS_NOTHING.match(after)
            or any(_INTRODUCES_NOTHING.search(_NAMES.sub("_X", each)) for each in introductions)
            or (isinstance(mention, NamedScript) and _NEGATION.search(lead))
        )

    def line(self, number: int) -> str:
        return self._lines[number - 1]

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def _sentence_around(self, start: int, end: int, *, is_one_line: bool) -> tuple[str, str]:
        before, after = self.text[max(0, start - _REACH) : start], self.text[end : end + _REACH]
        if is_one_line:
            return before.rpartition("\n")[2], after.partition("\n")[0]
        # The letter keeps a `#fragment` from being taken for a heading.
        return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(f"X{after}", 1)[0][1:]

    def _introductions_of(self, line: int) -> tuple[str, ...]:
        """The heading over a line, and the label that leads into its list or block."""
        if not self._introductions:
            heading = label = ""
            for text, start in zip(self._lines, self._line_starts, strict=True):
                kind = self._stretches[bisect_right(self._starts, start + len(text) - 1) - 1].kind
                is_prose = kind in ("prose", "span") and bool(text.strip())
                if is_prose and heading_level(text):
                    heading, label = text[:_REACH], ""
                elif is_prose and is_label(text[-_REACH:]):
                    label = _SENTENCE_END.split(text[-_REACH:].rstrip())[-1]
                elif is_prose and not (item_marker(text) or text.startswith((" ", "\t", "|"))):
                    label = ""
                self._introductions.append((heading, label))
        return self._introductions[line - 1]


def is_path(word: str) -> bool:
    """Whether a word has the shape of a relative path to a file with an ending."""
    return len(word) <= _LONGEST_PATH and "..." not in word and _PATH.fullmatch(word) is not None


def _stretches(text: str) -> Iterator[_Stretch]:
    """The whole text as prose and the literals between it."""
    data = text.encode()
    position = len(data) - len(parse.body_of(data))
    offset = len(data[:position].decode())
    yield _Stretch("other", 0, offset)
    for span in parse.literals(data).spans:
        if span.start >= position:
            prose, literal = data[position : span.start].decode(), data[span.start : span.end].decode()
            start = offset + len(prose)
            yield _Stretch("prose", offset, start)
            position, offset = span.end, start + len(literal)
            yield _Stretch(_kind_of(literal), start, offset)
    yield _Stretch("prose", offset, len(text))


def _kind_of(literal: str) -> Kind:
    first = literal.partition("\n")[0]
    if fence := fence_of(first):
        language = next(iter(first.strip().removeprefix(fence).lower().split()), "")
        return "shell" if language in _SHELLS else "plain" if language in ("", "text") else "other"
    return "span" if literal.startswith("`") else "other" if literal.startswith("<!--") else "plain"
