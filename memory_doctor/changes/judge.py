"""Judges each change since the last snapshot: who made it, what it lost, and which lines it brought back.

A snapshot records the judgement, and nothing rewrites it.
"""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from memory_doctor.changes.current import CurrentFiles
from memory_doctor.changes.git import GitView
from memory_doctor.changes.lines import Line, hash_of, keys_of, marked_lines, says_something, size_of, utf8_of
from memory_doctor.changes.lost_lines import Rewrite, not_added
from memory_doctor.changes.recovery import is_note, makes_up_for
from memory_doctor.changes.signs import LEFT_BEHIND_SHARE, Removal, signs_of
from memory_doctor.changes.sketch import hashes_in, line_hashes, share_of_passages, sketched
from memory_doctor.core.baseline import Baseline, FileVersion, Loss
from memory_doctor.markdown.lines import parse_row
from memory_doctor.notes.kinds import is_instruction_text
from memory_doctor.secrets.detect import MARKER_START
from memory_doctor.secrets.known import places_of_any
from memory_doctor.terms import Accident, Author, LossKind

_SMALLEST_SHRINKING_BYTES = 200

_Marked = Callable[[], Mapping[int, int]]


class Change(NamedTuple):
    """A change of one file that no snapshot has recorded yet."""

    name: str
    by: Author | None
    loss: Loss | None
    # By the number of the version that lost them, the lines that it brings back.
    returns: Mapping[int, frozenset[int]]
    # The lines that had come back, and that go again: by the doctor's undo, or out of a recovered note.
    taken_back: frozenset[int] = frozenset()


def judge(present: CurrentFiles, baseline: Baseline, git: GitView, names: Sequence[str]) -> list[Change]:
    """Judge the changes of these files together, since text moves between them."""
    authors = {name: _author(present, baseline, git, name) for name in names}
    marked = cache(lambda: _marked_lines(baseline))
    own = (name for name in names if authors[name] == "doctor" or is_note(name))
    taken = {name: _taken_back(present, baseline, name, marked) for name in own}
    missing = missing_lines(baseline, frozenset().union(*taken.values()))
    returns = {name: _returns(present, name, baseline.losses, missing, marked) for name in names}
    removals = _Tracer(present, baseline, git).trace([name for name in names if authors[name] is None])
    was_all = _took_every_note(present, removals)
    removals = [_lost_anew(each, missing) if is_note(each.before.name) else each for each in removals]
    mended = {loss.note.version for loss in baseline.losses if loss.accident}
    losses = {}
    for removal in removals:
        name = removal.before.name
        sign = (
            "wiped"
            if was_all and removal.before.role != "instructions"
            else _sign(present, baseline, removal)
        )
        # Going back to the text from before an accident is its remedy.
        losses[name] = _loss(
            removal, None if sign == "rolled_back" and mended & returns[name].keys() else sign
        )
    return [
        Change(name, authors[name], losses.get(name), returns[name], taken.get(name, frozenset()))
        for name in names
    ]


def missing_lines(baseline: Baseline, taken_back: frozenset[int] = frozenset()) -> dict[int, frozenset[int]]:
    """By the number of its version, each loss's lines that no recorded change has brought back to stay."""
    return {
        loss.note.version: loss.lines.difference(*loss.returns.values()) | (loss.lines & taken_back)
        for loss in baseline.losses
    }


def _taken_back(present: CurrentFiles, baseline: Baseline, name: str, marked: _Marked) -> frozenset[int]:
    returned = frozenset().union(*(back for loss in baseline.losses for back in loss.returns.values()))
    old = _copy(baseline, baseline.notes[name]) if returned and name in baseline.notes else b""
    bare = {new: was for was, new in marked().items()} if MARKER_START in utf8_of(old) else {}
    hashes = {key: bare.get(hash_of(key), hash_of(key)) for key in keys_of(old)}
    gone = {key for key in hashes if hashes[key] in returned} - set(keys_of(present.text(name) or b""))
    if is_note(name):
        gone = gone.difference(*present.recovered_notes.values())
    return frozenset(hashes[key] for key in gone - present.holding(gone)) if gone else frozenset()


def _lost_anew(removal: Removal, missing: Mapping[int, frozenset[int]]) -> Removal:
    """What a recovered note has lost, but for the lines that count against the file that first lost them."""
    counted = frozenset[int]().union(*missing.values())
    own = {line.key for line in removal.removed if hash_of(line.key) not in counted}
    return _only(removal, own, own)


def _copy(baseline: Baseline, version: FileVersion) -> bytes:
    with suppress(OSError):
        return content.read() if (content := baseline.copy(version.sha256)) else b""
    return b""


def _author(present: CurrentFiles, baseline: Baseline, git: GitView, name: str) -> Author | None:
    before = baseline.notes.get(name)
    if (name, before and before.sha256, present.sha256(name)) in baseline.own_edits:
        return "doctor"
    return "git" if git.made(name, present.role(name), present.text(name), before) else None


def _marked_lines(baseline: Baseline) -> dict[int, int]:
    """By its hash, what a lost line in which a known secret stood bare is once it has a marker instead."""
    losses = baseline.losses if baseline.secrets else ()
    places = partial(places_of_any, known=baseline.secrets)
    found = (marked_lines(_copy(baseline, each.note), places) for each in losses)
    return {old: new for each in found for old, new in each.items()}


def _returns(
    present: CurrentFiles,
    name: str,
    losses: Sequence[Loss],
    missing: Mapping[int, frozenset[int]],
    marked: _Marked,
) -> dict[int, frozenset[int]]:
    text = present.text(name)
    if not text or not any(missing.values()):
        return {}
    held, is_within_reach = hashes_in(text), present.is_within_reach(name)
    if MARKER_START in utf8_of(text):
        held |= {old for old, new in marked().items() if new in held}
    wanted = (
        loss.note.version
        for loss in losses
        if loss.note.name == name or (is_within_reach and makes_up_for(name, loss.note))
    )
    return {version: back for version in wanted if (back := missing[version] & held)}


def _took_every_note(present: CurrentFiles, removals: Sequence[Removal]) -> bool:
    taken = [
        each
        for each in removals
        if each.before.role != "instructions" and each.lost_share > LEFT_BEHIND_SHARE
    ]
    left = (
        name
        for name, note in present.files.items()
        if note.is_filled and present.role(name) != "instructions"
    )
    return len(taken) > 1 and not any(left)


def _sign(present: CurrentFiles, baseline: Baseline, removal: Removal) -> Accident | None:
    name, source = removal.before.name, present.source(removal.before.name)
    earlier = () if removal.new is None else baseline.versions_of(name)
    signs = signs_of(removal, present.sha256(name) or "", earlier)
    # Ticking off a checklist empties it, or leaves it as it once was.
    expected = ["wiped", "rolled_back"] if source and source.is_checklist else []
    # So does a status note, once the owner has kept its return to this very text.
    reviewed = (each for each in earlier if each.version <= baseline.reviewed.get(name, each.version))
    has_returned = sum(each.sha256 == present.sha256(name) and each.by != "doctor" for each in reviewed) > 1
    expected += (
        ["rolled_back"] if has_returned or _is_row_of_a_deleted_note(present, baseline, removal) else []
    )
    return next((each for each in signs if each not in expected), None)


def _is_row_of_a_deleted_note(present: CurrentFiles, baseline: Baseline, removal: Removal) -> bool:
    """Whether an index lost only that. Taking back the newest note leaves the index as it was before."""
    if removal.before.role != "index" or len(removal.lost) != 1:
        return False
    deleted = {*baseline.notes, *baseline.reviewed} - present.files.keys()
    return any(name.rpartition("/")[2] in removal.lost[0].text for name in deleted)


def _loss(removal: Removal, accident: Accident | None) -> Loss | None:
    """The loss, if there is one. After an accident, no line is excused by one that resembles it."""
    if accident:
        removal = removal._replace(lost=removal.removed)
    # A blank form that is filled in loses nothing.
    if not removal.lost or (removal.new and removal.new.strip() and not removal.had_text):
        return None
    hashes = (hash_of(line.key) if removal.old else int.from_bytes(line.key) for line in removal.lost)
    return Loss(removal.before, _kind(removal, accident), frozenset(hashes), accident, kept=bool(removal.old))


def _kind(removal: Removal, accident: Accident | None) -> LossKind:
    is_blank = not (removal.new or b"").strip() and removal.lost_share > LEFT_BEHIND_SHARE
    if is_blank or accident == "wiped":
        return "missing" if removal.new is None else "shrunk"
    if removal.before.role == "index" and not accident:
        removal = _without_recaptioned_rows(removal)
    is_large = removal.lost_share >= 0.5 and size_of(removal.lost) >= _SMALLEST_SHRINKING_BYTES
    return "shrunk" if is_large else "lines"


def _without_recaptioned_rows(removal: Removal) -> Removal:
    """Leave out each lost row whose note the index still lists: the agent can get to all that it could."""
    listed = {row.name for row in map(parse_row, utf8_of(removal.new or b"").decode().splitlines()) if row}
    rows = ((line, parse_row(line.text)) for line in removal.lost)
    gone = [line for line, row in rows if not (row and row.is_only_a_pointer and row.name in listed)]
    return removal._replace(lost=gone)


class _Tracer:
    """Follows the lines of the last versions into the present files: from their copies, or else by sketch."""

    def __init__(self, present: CurrentFiles, baseline: Baseline, git: GitView) -> None:
        self._present, self._baseline, self._git = present, baseline, git

    def trace(self, names: Sequence[str]) -> list[Removal]:
        """What these files' changes removed. Only their own new text can excuse a line by its wording."""
        present, last = self._present, self._baseline.notes
        arrived = {present.sha256(name) for name in names}
        suspects = [last[name] for name in names if name in last and self._can_lose(last[name], arrived)]
        if not suspects:
            return []
        olds = {name: _copy(self._baseline, last[name]) if name in last else b"" for name in names}
        rewrites = {
            name: Rewrite(olds[name], present.text(name) or b"", matters=present.role(name) == "instructions")
            for name in names
        }
        copied = [
            self._in_place(each, olds[each.name], rewrites[each.name]) for each in suspects if olds[each.name]
        ]
        known = {version.sha256 for version in last.values()}
        written = [
            rewrites[name]
            for name in names
            if name in present.files
            and present.sha256(name) not in known
            and name not in present.recovered_notes
        ]
        removed, lost = not_added([line for each in copied for line in each.removed], written)
        nowhere = removed - present.holding(removed) if removed else removed
        sampled = [self._by_sketch(each) for each in suspects if not olds[each.name]]
        samples = {line.key for each in sampled for line in each.lost}
        samples -= present.holding(samples, _sample_keys) if samples else set()
        recovered = set[bytes]().union(*present.recovered_notes.values())
        found = []
        for each in copied:
            gone = removed if self._is_emptied_index(each.before) else nowhere
            gone = gone - recovered if recovered and each.before.role == "note" else gone
            # A rule that resembles the old one may say the opposite.
            found.append(_only(each, gone, gone if each.before.role == "instructions" else lost & gone))
        return [
            each for each in (*found, *(_only(each, samples, samples) for each in sampled)) if each.removed
        ]

    def _is_emptied_index(self, version: FileVersion) -> bool:
        """Whether the main memory file is blank. An old backup among the notes does not make up for that."""
        return version.role == "index" and not says_something(self._present.text(version.name) or b"")

    def _can_lose(self, version: FileVersion, arrived: set[str | None]) -> bool:
        if version.role == "instructions" and version.name not in self._present.files:
            # OpenClaw's first-run script tells the agent to delete it.
            file = version.name.rpartition("/")[2]
            if version.name == "BOOTSTRAP.md" or ("." in file and not is_instruction_text(file)):
                return False
        return (
            version.size > 0
            and version.sha256 not in (arrived if self._is_emptied_index(version) else self._present.hashes)
            and not self._baseline.moved(version)
        )

    def _in_place(self, before: FileVersion, old: bytes, rewrite: Rewrite) -> Removal:
        removal = Removal(before, old, self._present.text(before.name), (), rewrite.removed, rewrite.lost)
        if not removal.removed:
            return removal
        if (base := self._git.base(before)) is None:
            return removal._replace(held=rewrite.held)
        gits = set(keys_of(base))
        return _only(removal, gits, gits)._replace(held=[line for line in rewrite.held if line.key in gits])

    def _by_sketch(self, before: FileVersion) -> Removal:
        """The sketched lines that have gone, each standing for an equal part of the text."""
        now, hashes = self._present.text(before.name), sorted(sketched(before.sketch))
        held = [Line(0, before.size // len(hashes), struct.pack(">I", each)) for each in hashes]
        # Rewrapping or a new date changes a line's hash, so the passages limit how many samples count.
        kept = min(share_of_passages(before.sketch, now or b""), len(now or b"") / before.size)
        there = set(_sample_keys(now or b""))
        gone = [line for line in held if line.key not in there][: round((1 - kept) * len(held))]
        return Removal(before, b"", now, held, gone, gone)


def _sample_keys(data: bytes) -> Iterable[bytes]:
    return (struct.pack(">I", each) for each in line_hashes(data))


def _only(removal: Removal, removed: set[bytes], lost: set[bytes]) -> Removal:
    return removal._replace(
        removed=[line for line in removal.removed if line.key in removed],
        lost=[line for line in removal.lost if line.key in lost],
    )
