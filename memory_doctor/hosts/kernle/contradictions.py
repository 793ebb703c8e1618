"""Finds beliefs of opposite polarity that share 30% of the shorter one's content words.

No two beliefs are compared. Each word has a bit set of the affirming beliefs that hold it, and a few
operations on those sets give all the matches of one negating belief at once.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Pairs can number the square of the beliefs. Past this many, only those that name a new belief are kept.
MOST_PAIRS = 2000

_NEGATING = frozenset(
    {"avoid", "bad", "cannot", "dislike", "doesn't", "don't", "false", "hate", "impossible"}
) | {"never", "no", "not", "refuse", "reject", "shouldn't", "won't", "wrong"}
_AFFIRMING = frozenset({"accept", "always", "can", "embrace", "good", "like", "love", "must", "possible"}) | {
    "prefer",
    "right",
    "should",
    "true",
    "will",
}
_FILLER = """a about after an and are as at be been being but by did do does for from had has have i
if in into is it its me my of on or so than that the these this those through to was were when while with"""
_NOT_CONTENT = _NEGATING | _AFFIRMING | frozenset(_FILLER.split())
# Bounds the size of a bit set, and with it the memory that a large vocabulary takes.
_BLOCK = 8192


class Contradiction(NamedTuple):
    """Positions in the list of statements, the lower first."""

    first: int
    second: int
    overlap: float


class _Belief(NamedTuple):
    position: int
    words: frozenset[str]

    @property
    def needed(self) -> int:
        return (3 * len(self.words) + 9) // 10


def find_contradictions(statements: Sequence[str]) -> list[Contradiction]:
    """Find contradicting pairs. Past `MOST_PAIRS` not all are listed, but every belief in one still is."""
    negating, affirming = [], []
    for position, statement in enumerate(statements):
        words = frozenset(statement.lower().split())
        belief = _Belief(position, words - _NOT_CONTENT)
        if belief.words and not words.isdisjoint(_NEGATING):
            negating.append(belief)
        if belief.words and not words.isdisjoint(_AFFIRMING):
            affirming.append(belief)
    found: dict[tuple[int, int], float] = {}
    named: set[int] = set()
    for start in range(0, len(affirming), _BLOCK):
        _Block(affirming[start : start + _BLOCK]).pair_with(negating, found, named)
    return [Contradiction(*pair, overlap) for pair, overlap in found.items()]


class _Block:
    def __init__(self, beliefs: list[_Belief]) -> None:
        self._beliefs = beliefs
        self._own_bit = {belief.position: at for at, belief in enumerate(beliefs)}
        self._holding: dict[str, int] = {}
        self._needing: dict[int, int] = {}
        for at, belief in enumerate(beliefs):
            bit = 1 << at
            self._needing[belief.needed] = self._needing.get(belief.needed, 0) | bit
            for word in belief.words:
                self._holding[word] = self._holding.get(word, 0) | bit

    def pair_with(
        self, negating: list[_Belief], found: dict[tuple[int, int], float], named: set[int]
    ) -> None:
        unnamed = (1 << len(self._beliefs)) - 1
        for belief in negating:
            matches = self._matches(belief)
            if len(found) >= MOST_PAIRS:
                lowest = 0 if belief.position in named else matches & -matches
                matches = matches & unnamed or lowest
            unnamed &= ~matches
            for other in self._members(matches):
                pair = min(belief.position, other.position), max(belief.position, other.position)
                found[pair] = len(belief.words & other.words) / min(len(belief.words), len(other.words))
                named.update(pair)

    def _matches(self, belief: _Belief) -> int:
        """`sharing[n]` are the beliefs that share more than n words with this one."""
        sharing = [0] * belief.needed
        for word in belief.words:
            if holders := self._holding.get(word):
                for count in range(len(sharing) - 1, 0, -1):
                    sharing[count] |= sharing[count - 1] & holders
                sharing[0] |= holders
        matches = sharing[-1]
        for count in range(1, belief.needed):  # a shorter belief needs fewer
            matches |= sharing[count - 1] & self._needing.get(count, 0)
        own = self._own_bit.get(belief.position)
        return matches if own is None else matches & ~(1 << own)

    def _members(self, bits: int) -> Iterator[_Belief]:
        while bits:
            highest = bits.bit_length() - 1
            bits ^= 1 << highest
            yield self._beliefs[highest]
