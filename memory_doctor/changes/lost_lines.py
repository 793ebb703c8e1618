"""Says which lines of an old text are nowhere in some newer texts. It touches no file.

rewrite = Rewrite(old, new)
lost = not_added(rewrite.lost, [rewrite, Rewrite(b"", another_new_file)])
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

from memory_doctor.changes.lines import Line, all_lines, keys_of, losable_lines, utf8_of
from memory_doctor.changes.wording import Wording, without_figures, words_of

# How much of a line must be left for it to count as reworded: in its own file, and in another.
_SHARE_IN_PLACE = 0.6
_SHARE_ELSEWHERE = 0.7
# Beyond this many new words, a line is found only as it was.
_MOST_WORDS = 500_000
_UNDECODABLE = "\ufffd".encode()


class Rewrite:
    """What became of one file's lines within that file. An absent file is an empty text."""

    def __init__(self, old: bytes, new: bytes) -> None:
        self._old, self._new = old, new
        self.keys = frozenset(keys_of(new))

    @property
    def lost(self) -> list[Line]:
        """The old lines that are not in the new text: as they were, rewrapped, reworded or updated."""
        return self._outcome[0]

    def added_words(self) -> list[str]:
        """The new words that stand for no old line."""
        left = self._outcome[1]
        return self._new_words() if left is None else left

    @cached_property
    def _outcome(self) -> tuple[list[Line], list[str] | None]:
        if self.keys.issuperset(filter(None, keys_of(self._old))):
            return [], None
        recoded = _recoded_lines(self._old, self._new)
        old = losable_lines(self._old)
        gone = [line for line in old if line.key not in self.keys and line.number not in recoded]
        wording = Wording(self._new_words())
        gone = _unmatched(gone, wording, _SHARE_IN_PLACE)
        left = wording.unclaimed()
        if gone and left:
            updated = Wording(without_figures(left))
            gone = [line for line in gone if not _is_updated(line, updated)]
            left = updated.unclaimed(left)
        return gone, left

    def _new_words(self) -> list[str]:
        known = frozenset(keys_of(self._old))
        lines = (words_of(line.text) for line in all_lines(self._new) if line.key not in known)
        return list(islice(chain.from_iterable(lines), _MOST_WORDS))


def not_added(lines: Sequence[Line], rewrites: Sequence[Rewrite]) -> list[Line]:
    """Those of the lines that none of the rewrites has taken in. A moved line keeps its numbers.

    Pass the lines of all files at once, so that one which was moved cannot also stand for one that was lost.
    """
    distinct = {line.key: line for line in lines}
    sought = set(distinct).difference(*(rewrite.keys for rewrite in rewrites))
    if sought:
        words = chain.from_iterable(rewrite.added_words() for rewrite in rewrites)
        wording = Wording(list(islice(words, _MOST_WORDS)))
        sought &= {line.key for line in _unmatched(list(distinct.values()), wording, _SHARE_ELSEWHERE)}
    return [line for line in lines if line.key in sought]


def _unmatched(lines: list[Line], wording: Wording, share: float) -> list[Line]:
    """The lines that the wording holds neither rewrapped nor reworded.

    Rewrapped lines claim their words first, so that a line which only resembles one cannot.
    """
    if wording.is_empty:
        return lines
    worded = ((line, words_of(line.text)) for line in lines)
    left = [(line, words) for line, words in worded if not wording.claim_run(words)]
    return [line for line, words in left if not wording.claim_similar(words, share, same_numbers=True)]


def _is_updated(line: Line, wording: Wording) -> bool:
    return wording.claim_similar(without_figures(words_of(line.text)), _SHARE_IN_PLACE, same_numbers=False)


def _recoded_lines(old: bytes, new: bytes) -> set[int]:
    """The lines that cannot be compared, because the file was saved into or out of a legacy encoding."""
    old, new = utf8_of(old), utf8_of(new)
    before, after = old.rstrip().split(b"\n"), new.rstrip().split(b"\n")
    if (_UNDECODABLE in old) == (_UNDECODABLE in new) or len(before) != len(after):
        return set()
    pairs = enumerate(zip(before, after, strict=True), 1)
    return {number for number, (one, other) in pairs if not one.isascii() and not other.isascii()}
