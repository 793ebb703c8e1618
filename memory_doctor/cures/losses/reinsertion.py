"""Puts lost lines back among the present ones. No present line is changed, moved or dropped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise, takewhile

from memory_doctor.changes.lines import losable_lines
from memory_doctor.cures.losses.alignment import align
from memory_doctor.cures.losses.line_kinds import Row, rows_beside, rows_of


def reinsert(earlier: Sequence[str], present: Sequence[str], lost: Set[bytes]) -> list[str]:
    """The present lines, with those earlier ones whose keys are `lost` and the structure that they need."""
    old = rows_of(earlier)
    new = rows_beside(old, present)
    places = align(old, new, lost)
    runs = _Placer(old, new, places).runs(_returning(old, new, places, lost))
    taken, merged, done = set(places.values()), list[str](), 0
    for place in sorted(runs):
        merged += present[done:place]
        lead, trail, kept = _spacing(old, new, runs[place], place, taken)
        merged += [
            *present[place : place + kept],
            *[""] * lead,
            *_with_blanks(old, runs[place]),
            *[""] * trail,
        ]
        done = place + kept
    return [*merged, *present[done:]]


def _returning(old: Sequence[Row], new: Sequence[Row], places: dict[int, int], lost: Set[bytes]) -> set[int]:
    """The indexes of the old lines that come back."""
    absent = {index for index, row in enumerate(old) if row.kind != "blank" and index not in places}
    chosen = {index for index in absent if old[index].key in lost}
    if not chosen:
        return chosen
    chosen |= _cut_with(chosen, old, new, places)
    for index in list(chosen):
        parent = old[index].parent
        while parent in absent and parent not in chosen:
            chosen.add(parent)
            parent = old[parent].parent
    holding = {old[index].parent for index in chosen} | chosen
    chosen |= {index for index in absent if old[index].kind == "closer" and old[index].parent in holding}
    if not (new and new[0].kind == "frontmatter"):
        chosen |= {index for index in absent if old[index].kind == "frontmatter"}
    return chosen


def _cut_with(lost: set[int], old: Sequence[Row], new: Sequence[Row], places: dict[int, int]) -> set[int]:
    """The rules, headings, comments and repeats that went with lost lines, and border on no moved one."""
    losable = {line.key for line in losable_lines("\n".join(row.text for row in old).encode())}
    gone = losable - {row.key for row in new}
    moved = {at for at, row in enumerate(old) if row.is_content and row.key in gone} - lost - set(places)
    found: set[int] = set()
    for first, last in pairwise([-1, *sorted({*lost, *moved, *places}), len(old)]):
        if {first, last} & lost and not {first, last} & moved:
            found.update(range(first + 1, last))
    return {index for index in found if old[index].kind not in ("blank", "frontmatter")}


class _Placer:
    """Decides before which present line each returning line goes."""

    def __init__(self, old: Sequence[Row], new: Sequence[Row], places: dict[int, int]) -> None:
        self._old, self._new, self._places = old, new, places
        self._taken = set(places.values())

    def runs(self, returning: set[int]) -> dict[int, list[int]]:
        """The returning lines in their old order, by the index of the present line that is to follow them."""
        anchors = [index for index in sorted(self._places) if not self._has_left_its_section(index)]
        runs: dict[int, list[int]] = defaultdict(list)
        for before, after in pairwise([-1, *anchors, len(self._old)]):
            run = [index for index in range(before + 1, after) if index in returning]
            for place, part in self._placed(run, before, after) if run else ():
                runs[place] += part
        return runs

    def _has_left_its_section(self, index: int) -> bool:
        was, now = self._old[index].section, self._new[self._places[index]].section
        return was in self._places and self._places[was] != now

    def _placed(self, run: list[int], before: int, after: int) -> Iterator[tuple[int, list[int]]]:
        first = self._old[run[0]]
        if before < 0 or self._old[before].kind == "frontmatter":
            yield from self._at_the_top(run, self._places.get(before, -1) + 1)
            return
        place = self._places[before] + 1
        if plain := list(takewhile(lambda index: self._old[index].kind != "heading", run)):
            place = place if first.kind in ("code", "closer") else self._past_children(place, first)
            yield place, plain
        if sections := run[len(plain) :]:
            heads_a_survivor = after < len(self._old) and self._old[after].kind != "heading"
            yield self._end_of_section(place, self._old[sections[0]], heads_a_survivor), sections

    def _at_the_top(self, run: list[int], place: int) -> Iterator[tuple[int, list[int]]]:
        """The body starts after the frontmatter, and after a title that was written since."""
        if header := [index for index in run if self._old[index].kind == "frontmatter"]:
            yield place, header
        if body := run[len(header) :]:
            start = max(place, sum(row.kind == "frontmatter" for row in self._new))
            top = start + _blanks(self._new, start, 1)
            is_titled = top < len(self._new) and top not in self._taken and _is_title(self._new[top])
            yield top + 1 if is_titled and not _is_title(self._old[body[0]]) else start, body

    def _past_children(self, place: int, row: Row) -> int:
        """Leave the lines that were written under an item with that item."""
        while place < len(self._new) and place not in self._taken:
            if self._new[place].kind in ("blank", "heading") or self._new[place].depth <= row.depth:
                break
            place += 1
        return place

    def _end_of_section(self, place: int, heading: Row, heads_a_survivor: bool) -> int:
        """A returning heading goes after the new lines, which would otherwise come to stand under it."""
        end = place
        for index in range(place, len(self._new)):
            row = self._new[index]
            is_heading = row.kind == "heading"
            if (index in self._taken and (is_heading or heads_a_survivor)) or (
                is_heading and row.depth <= heading.depth and not heads_a_survivor
            ):
                break
            end = end if row.kind == "blank" else index + 1
        return end


def _is_title(row: Row) -> bool:
    return row.kind == "heading" and row.depth == 1


def _blanks(rows: Sequence[Row], start: int, step: int) -> int:
    """Count the blank lines from this one on, downwards or upwards."""
    indexes = range(start, len(rows) if step > 0 else -1, step)
    return sum(1 for _ in takewhile(lambda index: rows[index].kind == "blank", indexes))


def _with_blanks(old: Sequence[Row], run: list[int]) -> Iterator[str]:
    yield old[run[0]].text
    for previous, index in pairwise(run):
        count = _blanks(old, index - 1, -1)
        yield from (row.text for row in old[index - count : index])
        if not count and old[previous].kind != old[index].kind and _blanks(old, previous + 1, 1):
            yield ""
        yield old[index].text


def _spacing(
    old: Sequence[Row], new: Sequence[Row], run: list[int], place: int, taken: set[int]
) -> tuple[int, int, int]:
    """How many blank lines to add before a run and after it, and how many present ones stay before it."""
    last, present = old[run[-1]], _blanks(new, place, 1)
    lead = _blanks(old, run[0] - 1, -1) if place else 0
    trail = _blanks(old, run[-1] + 1, 1)
    following = place + present
    if following == len(new):
        trail = 0
    elif following not in taken:
        is_one_block = new[following].kind == last.kind and last.kind != "heading"
        trail = 0 if is_one_block and (last.kind != "text" or not trail) else 1
    if place and place - 1 not in taken and old[run[0]].kind == "heading":
        lead = max(lead, 1)
    kept = min(lead, max(0, present - trail))
    return lead - kept, max(0, trail - (present - kept)), kept
