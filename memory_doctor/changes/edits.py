"""Compares two lists of lines, in bounded time however long or repetitive they are."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import NamedTuple

# About a second of difflib's inner loop, which is cubic at worst.
_MOST_STEPS = 4_000_000


class Edit(NamedTuple):
    """These lines of the old text gave way to those of the new. One of the two may be empty."""

    old: range
    new: range


def edits_between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """List the edits that turn `old` into `new`.

    They are always correct. Where the shortest would take too long to find, a whole stretch is replaced.
    """
    matcher, edits = _BoundedMatcher(), []
    for stretch in _between_anchors(old, new):
        rest = _trimmed(old, new, stretch)
        if rest.old and rest.new:
            matcher.set_seqs(old[rest.old.start : rest.old.stop], new[rest.new.start : rest.new.stop])
            changed = (opcode[1:] for opcode in matcher.get_opcodes() if opcode[0] != "equal")
            edits += [Edit(rest.old[a:b], rest.new[c:d]) for a, b, c, d in changed]
        elif rest.old or rest.new:
            edits.append(rest)
    return edits


class _BoundedMatcher(SequenceMatcher[bytes]):
    """Finds no more matches once its steps, over all the texts that it is given, have run out."""

    a: Sequence[bytes]
    b2j: dict[bytes, list[int]]

    def __init__(self) -> None:
        super().__init__(None, [], [], autojunk=False)
        self._steps_left = _MOST_STEPS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self._steps_left > 0:
            self._steps_left -= sum(1 + len(self.b2j.get(line, ())) for line in self.a[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi) if self._steps_left > 0 else Match(alo, blo, 0)


def _between_anchors(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Edit]:
    """Cut both texts at lines that each holds once, as a patience diff does."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == 1 and in_old[line] == 1}
    anchors = _longest_rising([(at, places[line]) for at, line in enumerate(old) if line in places])
    old_start = new_start = 0
    for old_at, new_at in [*anchors, (len(old), len(new))]:
        if old_at > old_start or new_at > new_start:
            yield Edit(range(old_start, old_at), range(new_start, new_at))
        old_start, new_start = old_at + 1, new_at + 1


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Keep as many of the pairs as possible, such that their second members rise."""
    lowest_ends: list[int] = []
    ranks = []
    for _, place in pairs:
        rank = bisect_left(lowest_ends, place)
        lowest_ends[rank : rank + 1] = [place]
        ranks.append(rank)
    kept: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(lowest_ends) - len(kept) - 1:
            kept.append(pair)
    return kept[::-1]


def _trimmed(old: Sequence[bytes], new: Sequence[bytes], stretch: Edit) -> Edit:
    """Drop the lines with which both sides of a stretch begin or end."""
    before, after = stretch
    while before and after and old[before[0]] == new[after[0]]:
        before, after = before[1:], after[1:]
    while before and after and old[before[-1]] == new[after[-1]]:
        before, after = before[:-1], after[:-1]
    return Edit(before, after)
