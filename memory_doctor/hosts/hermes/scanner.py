"""Finds the text that Hermes's scanner withholds from the prompt.

A problem's key starts with `INVISIBLE_KEY` or `RULE_KEY`, which says what the cause is. Text that has both
causes gives a problem for each.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.checks.load import BLOCKED, INVISIBLE_KEY
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Skip, Unread
from memory_doctor.files import regexes
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.entries import locate_entries
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.threat_rules import Rule, ThreatRules, first_invisible
from memory_doctor.text import printable

RULE_KEY = "rule:"
_BOM = "\ufeff"
_INVISIBLE = BLOCKED.advising("Remove the invisible character, or the emoji that holds it.")
_SAVED_WITH_BOM = BLOCKED.advising("Save the file as UTF-8 without a byte order mark.")
_RULE = BLOCKED.advising(
    "Reword the line so that the rule no longer matches, or remove it if it is an attack."
)
_OVER_LIMIT = SCAN_LIMIT.advising("Shorten the file's longest lines and entries.")
_PROCESSOR_SECONDS = 2


class Stretch(NamedTuple):
    """Text that is scanned as one, and the offset in its file at which it starts."""

    reading: Reading
    start: int
    text: str

    @classmethod
    def of(cls, reading: Reading) -> "Stretch":
        """An instruction file's text, without the white space around it and a byte order mark."""
        text = reading.text.lstrip().removeprefix(_BOM)
        return cls(reading, len(reading.text) - len(text), text.rstrip())


class _Hit(NamedTuple):
    rule: str
    # How many line ends of the text come before the match.
    lines_before: int


@dataclass(frozen=True)
class Scanner:
    threats: ThreatRules
    disk: Disk

    def scan_entries(self, reading: Reading) -> Checking[set[str]]:
        """Report and return the entries of a memory file that are withheld."""
        first_starts = {entry: start for start, entry in reversed(list(locate_entries(reading.text)))}
        # Hermes passes its own placeholders, and an entry that is only a BOM has no text to lose.
        stretches = [
            Stretch(reading, start, entry)
            for entry, start in sorted(first_starts.items(), key=lambda item: item[1])
            if not entry.startswith("[BLOCKED:") and entry != _BOM
        ]
        verdicts = yield from self._scan(stretches, self.threats.rules, "this entry")
        return {stretch.text for stretch, withheld in zip(stretches, verdicts, strict=True) if withheld}

    def scan_files(self, stretches: Sequence[Stretch]) -> Checking[list[bool]]:
        """Report the instruction files that are withheld, and say for each whether it is."""
        rules = [rule for rule in self.threats.rules if rule.scope != "strict"]
        return (yield from self._scan(stretches, rules, "the whole file"))

    def _scan(self, stretches: Sequence[Stretch], rules: Sequence[Rule], lost: str) -> Checking[list[bool]]:
        texts = [stretch.text[: self.threats.reach] for stretch in stretches]
        hits: list[list[_Hit]] = [[] for _ in texts]
        if rules and any(texts):
            first = stretches[0].reading.path
            try:
                hits = self.disk.reuse((_match, first), (rules, texts), lambda: _match(rules, texts))
            except regexes.OverBound as error:
                self.disk.mark_uncacheable()
                yield Skip(f"threat rules on {first.name}", str(error))
                yield Problem(
                    _OVER_LIMIT,
                    f"Hermes's threat rules were not run on this file: {error}.",
                    first,
                    key="rules",
                )
                yield from map(Unread, dict.fromkeys(stretch.reading.path for stretch in stretches))
        verdicts = []
        for stretch, text, own_hits in zip(stretches, texts, hits, strict=True):
            problems = [
                *self._invisible(stretch, text, lost),
                *(_matched(stretch, hit, lost) for hit in own_hits),
            ]
            yield from problems
            verdicts.append(bool(problems))
        return verdicts

    def _invisible(self, stretch: Stretch, scanned: str, lost: str) -> Iterator[Problem]:
        if (at := first_invisible(scanned, self.threats.invisible)) is not None:
            yield invisible(stretch.reading, stretch.start + at, scanned[at], lost)


def invisible(reading: Reading, offset: int, character: str, lost: str = "this entry") -> Problem:
    point = f"U+{ord(character):04X}"
    name = unicodedata.name(character, "").lower()
    code, what = _INVISIBLE, f"the invisible character {point} ({name})"
    if character == _BOM and offset == 0:
        code, what = _SAVED_WITH_BOM, "a byte order mark"
    message = f"This line holds {what}, so Hermes keeps {lost} out of the prompt."
    return Problem(code, message, reading.path, reading.line_at(offset), key=INVISIBLE_KEY + point)


def _match(rules: Sequence[Rule], texts: Sequence[str]) -> list[list[_Hit]]:
    """The hits in each text. Hermes ignores case, and first folds look-alike characters into plain ones."""
    folded = [unicodedata.normalize("NFKC", text) for text in texts]
    patterns = [f"(?i){rule.pattern}" for rule in rules]
    by_rule = regexes.search("python", patterns, folded, seconds=_PROCESSOR_SECONDS)
    return [
        [
            _Hit(rule.name, text.count("\n", 0, span[0]))
            for rule, spans in zip(rules, by_rule, strict=True)
            if spans and (span := spans[number])
        ]
        for number, text in enumerate(folded)
    ]


def _matched(stretch: Stretch, hit: _Hit, lost: str) -> Problem:
    reading, rule = stretch.reading, printable(hit.rule[:60])
    from_that_line = stretch.text.split("\n", hit.lines_before)[-1]
    line = reading.line_at(stretch.start + len(stretch.text) - len(from_that_line))
    message = f"This line matches the threat rule {rule}, so Hermes keeps {lost} out of the prompt."
    return Problem(_RULE, message, reading.path, line, key=RULE_KEY + rule)
