"""Says which lines of an old text are nowhere in some newer texts. It touches no file."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

from memory_doctor.changes.lines import Line, all_lines, is_unicode, keys_of, losable_lines
from memory_doctor.changes.wording import Wording, without_figures, words_of

# How much of a line must be left for it to count as reworded: in its own file, and in another.
_SHARE_IN_PLACE = 0.6
_SHARE_ELSEWHERE = 0.7
# Beyond this many new words, a line is found only as it was.
_MOST_WORDS = 500_000
_LEGACY_ENCODINGS = ("gb18030", "big5", "cp932", "euc_jp", "cp949", "cp874", "koi8_r", "mac_roman")
_WINDOWS_ENCODINGS = tuple(f"cp{number}" for number in range(1250, 1259))


class Rewrite:
    """What became of one file's lines within that file. An absent file is an empty text.

    In a text whose every word `matters`, as in a rule, a line that loses a word is not merely reworded.
    """

    def __init__(self, old: bytes, new: bytes, *, matters: bool = False) -> None:
        self._old, self._new, self._share = old, new, 1.0 if matters else _SHARE_IN_PLACE
        self.keys = frozenset(keys_of(new))

    @cached_property
    def held(self) -> list[Line]:
        """The lines that the old text could lose."""
        return losable_lines(self._old)

    @property
    def removed(self) -> list[Line]:
        """The old lines that are not in the new text, neither as they were nor rewrapped."""
        return self._outcome[0]

    @property
    def lost(self) -> list[Line]:
        """Those of the `removed` lines that were not reworded or updated either."""
        return self._outcome[1]

    def added_words(self) -> list[str]:
        """The new words that stand for no old line."""
        left = self._outcome[2]
        return self._new_words() if left is None else left

    @cached_property
    def _outcome(self) -> tuple[list[Line], list[Line], list[str] | None]:
        if self.keys.issuperset(filter(None, keys_of(self._old))):
            return [], [], None
        recoded = _recoded_lines(self._old, self._new)
        gone = [line for line in self.held if line.key not in self.keys and line.number not in recoded]
        wording = Wording(self._new_words())
        removed = _not_rewrapped(gone, wording)
        lost = _not_reworded(removed, wording, self._share)
        left = wording.unclaimed()
        if lost and left:
            updated = Wording(without_figures(left))
            lost = [line for line in lost if not _is_updated(line, updated, self._share)]
            left = updated.unclaimed(left)
        return removed, lost, left

    def _new_words(self) -> list[str]:
        known = frozenset(keys_of(self._old))
        lines = (words_of(line.text) for line in all_lines(self._new) if line.key not in known)
        return list(islice(chain.from_iterable(lines), _MOST_WORDS))


def not_added(lines: Sequence[Line], rewrites: Sequence[Rewrite]) -> tuple[set[bytes], set[bytes]]:
    """The keys of the lines that none of the rewrites has taken in word for word, and not even reworded.

    Pass the lines of all files at once, so that one which was moved cannot also stand for one that was lost.
    """
    distinct = {line.key: line for line in lines}
    sought = set(distinct).difference(*(rewrite.keys for rewrite in rewrites))
    if not sought:
        return sought, sought
    words = chain.from_iterable(rewrite.added_words() for rewrite in rewrites)
    wording = Wording(list(islice(words, _MOST_WORDS)))
    removed = _not_rewrapped(list(distinct.values()), wording)
    lost = _not_reworded(removed, wording, _SHARE_ELSEWHERE)
    return sought & {line.key for line in removed}, sought & {line.key for line in lost}


def _not_rewrapped(lines: list[Line], wording: Wording) -> list[Line]:
    """Rewrapped lines claim their words first, so that a line which only resembles one cannot."""
    return [line for line in lines if wording.is_empty or not wording.claim_run(words_of(line.text))]


def _not_reworded(lines: list[Line], wording: Wording, share: float) -> list[Line]:
    if wording.is_empty:
        return lines
    return [
        line for line in lines if not wording.claim_similar(words_of(line.text), share, same_numbers=True)
    ]


def _is_updated(line: Line, wording: Wording, share: float) -> bool:
    return wording.claim_similar(without_figures(words_of(line.text)), share, same_numbers=False)


def _recoded_lines(old: bytes, new: bytes) -> set[int]:
    """The old lines that are still there, in a file that was saved into or out of a legacy encoding."""
    if is_unicode(old) == is_unicode(new):
        return set()

    def found_as(encoding: str) -> set[int]:
        was, now = (
            data if is_unicode(data) else data.decode(encoding, "replace").encode() for data in (old, new)
        )
        keys = set(keys_of(now))
        return {number for number, key in enumerate(keys_of(was), 1) if key in keys}

    return max(map(found_as, (*_WINDOWS_ENCODINGS, *_LEGACY_ENCODINGS)), key=len)
