"""Finds where the lines of an earlier text stand in the present one, also if they were moved or reworded."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence, Set
from itertools import islice, pairwise, takewhile

from memory_doctor.changes.wording import without_figures, words_of
from memory_doctor.cures.losses.line_kinds import Row

# How far a reworded line is sought after the line before it, and how many of their words the two share.
_REACH = 20
_SHARED_WORDS = 0.5


def align(old: Sequence[Row], new: Sequence[Row], lost: Set[bytes]) -> dict[int, int]:
    """By an old line's index, that of the line which stands for it now. Blank lines are left out."""
    aligner = _Aligner(old, new, lost)
    aligner.pair_frontmatter()
    aligner.pair_unique_lines()
    aligner.pair_sections()
    aligner.pair_headings(orphans=False)
    aligner.pair_parents()
    aligner.pair_headings(orphans=True)
    aligner.pair_neighbours()
    aligner.pair_repeats()
    aligner.pair_reworded_lines()
    aligner.pair_parents()
    aligner.pair_neighbours()
    aligner.pair_closers()
    return aligner.places


class _Aligner:
    def __init__(self, old: Sequence[Row], new: Sequence[Row], lost: Set[bytes]) -> None:
        self._old, self._new, self._lost = old, new, lost
        self.places: dict[int, int] = {}
        self._taken: set[int] = set()

    def pair_frontmatter(self) -> None:
        was, now = (sum(row.kind == "frontmatter" for row in rows) for rows in (self._old, self._new))
        if was and now:
            self._pair(0, 0)
            self._pair(was - 1, now - 1)

    def pair_unique_lines(self) -> None:
        """Pair the lines that each text holds once, wherever they stand."""
        was, now = (Counter(row.key for row in rows if row.is_content) for rows in (self._old, self._new))
        places = {row.key: at for at, row in enumerate(self._new) if row.is_content and now[row.key] == 1}
        for index, row in enumerate(self._old):
            if row.is_content and was[row.key] == 1 and row.key in places:
                self._pair(index, places[row.key])

    def pair_sections(self) -> None:
        """Pair like headings by the lines with which their sections now begin, those with the most first."""
        pairs = sorted((place, index) for index, place in self.places.items())
        shared, first = Counter[tuple[int | None, int | None]](), dict[int | None, int | None]()
        for place, index in pairs:
            was, now = self._old[index].section, self._new[place].section
            shared[was, now] += first.setdefault(now, was) == was
        for (was, now), _ in (+shared).most_common():
            if was is not None and now is not None and self._old[was].key == self._new[now].key:
                self._pair(was, now)

    def pair_headings(self, *, orphans: bool) -> None:
        """Pair like headings under like headings, so that one day's "Notes" are not taken for another's.

        With `orphans`, a heading whose parent has gone may be one that now stands at the top level.
        """
        free: dict[tuple[int | None, bytes], deque[int]] = defaultdict(deque)
        for place, row in enumerate(self._new):
            if row.kind == "heading" and place not in self._taken:
                free[row.parent, row.key].append(place)
        for index, row in enumerate(self._old):
            if row.kind == "heading" and index not in self.places:
                parent = None if row.parent is None else self.places.get(row.parent)
                is_orphan = parent is None and row.parent is not None
                if (orphans or not is_orphan) and (alike := free[parent, row.key]):
                    self._pair(index, alike.popleft())

    def pair_parents(self) -> None:
        """Pair what two paired lines stand under, such as a heading that was renamed."""
        for index in reversed(range(len(self._old))):
            if index in self.places:
                was, now = self._old[index].parent, self._new[self.places[index]].parent
                if was is not None and now is not None and self._old[was].kind == self._new[now].kind:
                    self._pair(was, now)

    def pair_neighbours(self) -> None:
        """Pair the like lines next to paired ones and at both ends, such as repeats and rules."""
        pairs = [(-1, -1), *sorted(self.places.items()), (len(self._old), len(self._new))]
        for step in (1, -1):
            for index, place in pairs:
                beside = zip(_beyond(self._old, index, step), _beyond(self._new, place, step), strict=False)
                for was, now in beside:
                    if not (self._are_alike(was, now, step) and self._pair(was, now)):
                        break

    def pair_repeats(self) -> None:
        """Pair the repeated lines that lie between the same two paired lines in both texts."""
        pairs = [(-1, -1), *sorted(self.places.items()), (len(self._old), len(self._new))]
        for (index, place), (next_index, next_place) in pairwise(pairs):
            now = list(takewhile(lambda at: at not in self._taken, range(place + 1, next_place)))
            free: dict[bytes, deque[int]] = defaultdict(deque)
            for at in now:
                if self._new[at].is_content:
                    free[self._new[at].key].append(at)
            for was in range(index + 1, next_index):
                if self._old[was].is_content and (alike := free.get(self._old[was].key)):
                    self._pair(was, alike.popleft())

    def pair_reworded_lines(self) -> None:
        absent = {row.key for row in self._old} - {row.key for row in self._new} - self._lost
        place = -1
        for index, row in enumerate(self._old):
            if row.is_content and index not in self.places and row.key in absent:
                best = max(self._candidates(row, place), key=lambda each: each[0], default=None)
                if best and best[0] >= _SHARED_WORDS:
                    self._pair(index, best[1])
            place = self.places.get(index, place)

    def pair_closers(self) -> None:
        """Pair the ends of paired code blocks."""
        closers = {row.parent: place for place, row in enumerate(self._new) if row.kind == "closer"}
        for index, row in enumerate(self._old):
            if row.kind == "closer" and row.parent in self.places and self.places[row.parent] in closers:
                self._pair(index, closers[self.places[row.parent]])

    def _are_alike(self, index: int, place: int, step: int) -> bool:
        was, now = self._old[index], self._new[place]
        has_left_the_frontmatter = was.kind == "frontmatter" and now.kind != "frontmatter"
        if has_left_the_frontmatter and self._old[1].text not in (row.text for row in self._new[1:2]):
            return False  # a rule, and not what is left of the frontmatter
        # Read backwards, any two code blocks end alike.
        ends_another_block = step < 0 and now.kind == "closer" and now.parent is not None
        return was.identity == now.identity and not ends_another_block

    def _candidates(self, row: Row, after: int) -> Iterator[tuple[float, int]]:
        words = set(without_figures(words_of(row.text)))
        for place in islice(_beyond(self._new, after, 1), _REACH):
            if place in self._taken:
                return
            if self._new[place].is_content:
                others = set(without_figures(words_of(self._new[place].text)))
                yield 2 * len(words & others) / max(1, len(words) + len(others)), place

    def _pair(self, index: int, place: int) -> bool:
        is_lost = self._old[index].is_content and self._old[index].key in self._lost
        if is_lost or index in self.places or place in self._taken:
            return False
        self.places[index] = place
        self._taken.add(place)
        return True


def _beyond(rows: Sequence[Row], start: int, step: int) -> Iterator[int]:
    """The lines after or before this one that are not blank."""
    indexes = range(start + step, len(rows) if step > 0 else -1, step)
    return (index for index in indexes if rows[index].kind != "blank")
