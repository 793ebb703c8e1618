"""Finds a line again in new text, where it may have been wrapped differently or lightly reworded."""

import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from memory_doctor.patterns import lazy_pattern

# Scripts that are written without spaces, in which each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_WORD = lazy_pattern(rf"[{_UNSPACED}]|\d+|[^\W\d_{_UNSPACED}]+")
_CALENDAR = frozenset(
    """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep oct nov dec monday tuesday wednesday thursday friday saturday sunday
    mon tue wed thu fri sat sun""".split()  # noqa: SIM905
)
# These bound the work for one line, however long and repetitive the text is.
_ANCHORS = 3
_PLACES_PER_ANCHOR = 8
_PLACES_FOR_A_RUN = 200
_FURTHEST_SHIFT = 40
# The words of a longer line are sought anywhere, and not in their order.
_MOST_WORDS_IN_ORDER = 1000


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def without_figures(words: Sequence[str]) -> list[str]:
    """The words with every number, month and weekday made the same."""
    return ["0" if word.isdigit() or word in _CALENDAR else word for word in words]


class Wording:
    """A run of new words, without regard to where its lines end.

    Each word can stand for only one reworded line. One new entry then cannot hide the loss of many that
    resemble it.
    """

    def __init__(self, words: list[str]) -> None:
        self._words = words
        self._claimed = bytearray(len(words))
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(words):
            self._places[word].append(place)
        self._open: dict[str, deque[int]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._words

    def unclaimed(self, spelling: list[str] | None = None) -> list[str]:
        """The words that no line has claimed. `spelling` gives another form of each word to return."""
        pairs = zip(spelling or self._words, self._claimed, strict=True)
        return [word for word, claimed in pairs if not claimed]

    def claim_run(self, words: list[str]) -> bool:
        """Claim these very words in this order, if they are there."""
        offset = min(range(len(words)), key=lambda index: self._count(words[index]), default=None)
        if offset is None:
            return False
        for place in self._places.get(words[offset], [])[:_PLACES_FOR_A_RUN]:
            start, end = place - offset, place - offset + len(words)
            if start >= 0 and self._words[start:end] == words:
                self._claimed[start:end] = b"\1" * len(words)
                return True
        return False

    def claim_similar(self, words: list[str], share: float, *, same_numbers: bool) -> bool:
        """Claim the passage that holds the most of these words, if that is `share` of their letters."""
        needed = share * sum(map(len, words))
        if not words or sum(len(word) for word in words if word in self._places) < needed:
            return False
        numbers = {word for word in words if word.isdigit()} if same_numbers else set()
        best: list[int] = []
        most = 0
        for places in self._passages(words):
            found = [self._words[place] for place in places]
            if (letters := sum(map(len, found))) > most and numbers.issubset(found):
                best, most = places, letters
                if len(found) == len(words):
                    break
        if most < needed:
            return False
        for place in best:
            self._claimed[place] = 1
        return True

    def _count(self, word: str) -> int:
        return len(self._places.get(word, ()))

    def _passages(self, words: list[str]) -> Iterator[list[int]]:
        """Each set of open places that could stand for the line."""
        if len(words) <= _MOST_WORDS_IN_ORDER:
            yield from (self._align(words, start) for start in self._starts(words))
        else:
            yield [
                place for word, count in Counter(words).items() for place in self._open_places(word, count)
            ]

    def _starts(self, words: list[str]) -> dict[int, None]:
        """Where the line could begin, going by its rarest words."""
        shared = (index for index, word in enumerate(words) if word in self._places)
        anchors = sorted(shared, key=lambda index: (self._count(words[index]), -len(words[index])))[:_ANCHORS]
        return dict.fromkeys(
            place - index
            for index in anchors
            for place in self._open_places(words[index], _PLACES_PER_ANCHOR)
        )

    def _open_places(self, word: str, most: int) -> Iterator[int]:
        if word not in self._open:
            self._open[word] = deque(self._places.get(word, ()))
        places = self._open[word]
        while places and self._claimed[places[0]]:
            places.popleft()
        unclaimed = (
            place for place in islice(places, max(most, _PLACES_FOR_A_RUN)) if not self._claimed[place]
        )
        return islice(unclaimed, most)

    def _align(self, words: list[str], start: int) -> list[int]:
        """For each word, the nearest open place of it, were the line to begin at `start`."""
        reach = min(len(words) // 2 + 2, _FURTHEST_SHIFT)
        taken: dict[int, None] = {}
        for expected, word in enumerate(words, start):
            low = max(0, expected - reach)
            nearby = self._words[low : max(0, expected + reach + 1)]
            if word in nearby:
                places = (place for place, other in enumerate(nearby, low) if other == word)
                free = [(abs(p - expected), p) for p in places if not self._claimed[p] and p not in taken]
                if free:
                    taken[min(free)[1]] = None
        return list(taken)
