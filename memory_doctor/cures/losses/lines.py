"""Works out one file with its lost lines back, from the kept copies. No secret comes back with them."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memory_doctor.changes.findings import OpenLoss
from memory_doctor.changes.lines import Line, hash_of, keys_of, losable_lines, marked_lines, utf8_of
from memory_doctor.changes.lost_lines import Rewrite
from memory_doctor.changes.offers import SECRETS_LEFT_OUT
from memory_doctor.core.baseline import Baseline, FileVersion, Loss
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.notes.tree import Note
from memory_doctor.secrets.known import KnownSecrets, places_of_any
from memory_doctor.secrets.replace import without_any_secret
from memory_doctor.text import printable, utf_16_codec

# How many versions between a file's losses are read, to learn where lost lines stood among newer ones.
_MOST_BETWEEN = 50


# From a file's earlier lines, its present ones and the keys of the lost ones, its lines with those back.
Reinsert = Callable[[Sequence[str], Sequence[str], Set[bytes]], list[str]]


class LostText(NamedTuple):
    """A loss, and the lines of it to put back. There are none where its version has no copy."""

    loss: Loss
    lost: tuple[Line, ...]


class Copy(NamedTuple):
    version: FileVersion
    data: bytes
    # For the hash of each line in which a marker has replaced a secret, the hash that it has now.
    masked: Mapping[int, int] = {}


class Restored(NamedTuple):
    change: FileChange
    lines: int
    remarks: list[str]
    # Whether some lines stay lost for want of a copy.
    is_partial: bool


def lost_text(ctx: CureContext, each: OpenLoss) -> LostText:
    copy = _copy_of(ctx.diagnosis.options.baseline or Baseline({}), each.loss.note)
    if copy is None:
        return LostText(each.loss, ())
    marked = each._replace(lines=frozenset(copy.masked.get(line, line) for line in each.lines))
    return LostText(each.loss, tuple(marked.lines_in(copy.data)))


def put_back(ctx: CureContext, path: Path, texts: Sequence[LostText], reinsert: Reinsert) -> Restored:
    baseline = ctx.diagnosis.options.baseline or Baseline({})
    before = ctx.read(path) if ctx.exists(path) else None
    lost, copies, remarks = _what_is_lost(ctx, baseline, texts, before or b"")

    is_partial = bool(remarks)
    after, is_blank = before or b"", not utf8_of(before or b"").strip()
    for copy in _with_those_between(baseline, copies):
        if lost.isdisjoint(keys_of(copy.data)) or lost <= set(keys_of(after)):
            continue
        if is_blank and not _has_moved_lines(ctx, baseline, copy, lost, texts[-1].loss.since):
            after = copy.data
        else:
            after = _reinserted(reinsert, path, copy, b"" if is_blank else after, lost - set(keys_of(after)))
        is_blank = False
        if copy.masked and not set(copy.masked.values()).isdisjoint(map(hash_of, keys_of(after))):
            remarks.append(SECRETS_LEFT_OUT)
    if after == (before or b""):
        raise _no_copy(baseline, texts[-1].loss.note)
    access = baseline.last_access(texts[-1].loss.note.name)
    return Restored(FileChange(path, before, after, access), len(lost), remarks, is_partial)


def _what_is_lost(
    ctx: CureContext, baseline: Baseline, texts: Sequence[LostText], now: bytes
) -> tuple[set[bytes], list[Copy], list[str]]:
    """The keys of the lost lines, the copies that hold them, and what to say of versions without a copy."""
    lost, copies, remarks = set[bytes](), [], []
    for text in texts:
        version = text.loss.note
        copy = copy_or_older(baseline, version)
        if copy is None:
            remarks.append(f"Version {version.version} has no sound copy, so its lines stay lost.")
            continue
        copies.append(copy)
        if copy.version == version:
            lost |= {line.key for line in text.lost}
        else:
            gone = {line.key for line in Rewrite(copy.data, now).lost}
            lost |= gone - set(_line_keys_in(ctx, ctx.diagnosis.facts.versioned))
            remarks.append(
                f"Version {version.version} has no sound copy, so the lines are from the older version "
                f"{copy.version.version}. What was written between the two stays lost."
            )
    if not lost:
        raise _no_copy(baseline, texts[-1].loss.note)
    return lost, copies, remarks


def _has_moved_lines(
    ctx: CureContext, baseline: Baseline, copy: Copy, lost: set[bytes], noticed: float | None
) -> bool:
    """Whether some of a wiped text went to another file. A line which that file had anyway did not."""

    def is_untouched(note: Note) -> bool:
        last = baseline.notes.get(note.name)
        if last is None or note.facts is None or last.sha256 != note.facts.sha256:
            return False
        return noticed is None or last.recorded_at < noticed

    marked = set(copy.masked.values())
    found = {line.key for line in losable_lines(copy.data) if hash_of(line.key) not in marked}
    touched = [note for note in ctx.diagnosis.facts.versioned if not is_untouched(note)]
    untouched = [note for note in ctx.diagnosis.facts.versioned if is_untouched(note)]
    found -= lost
    return bool(found and touched and found - set(_line_keys_in(ctx, untouched)))


def _line_keys_in(ctx: CureContext, notes: Sequence[Note]) -> Iterator[bytes]:
    for note in notes:
        if note.facts and not note.linked:
            yield from keys_of(ctx.read(note.path))


def _reinserted(reinsert: Reinsert, path: Path, copy: Copy, now: bytes, lost: set[bytes]) -> bytes:
    """The present text with this copy's lost lines. Without a present text, the copy gives the line ends."""
    if codec := utf_16_codec(now):
        try:
            text = now.decode(codec).encode()
        except UnicodeError:
            raise NoCure(
                f"{printable(path.name)} is damaged UTF-16. Correct it in an editor first."
            ) from None
        return _reinserted(reinsert, path, copy, text, lost).decode().encode(codec)
    old = Document.of(path, utf8_of(copy.data))
    present = Document.of(path, now) if now else None
    # Plain strings take the present file's line ends.
    lines = reinsert(old.text.split("\n"), present.lines if present else (), lost)
    after = (present or old).encode(lines)
    replacement = "\ufffd".encode()
    if after.count(replacement) > now.count(replacement) and replacement not in copy.data:
        raise NoCure(
            f"The lost lines are not valid UTF-8. `memory-doctor restore PATH --version "
            f"{copy.version.version}` puts the whole file back as it was."
        )
    return after


def _copy_of(baseline: Baseline, version: FileVersion) -> Copy | None:
    """The version's text, unless it has no sound copy."""
    content = baseline.copy(version.sha256)
    with suppress(OSError):
        if content:
            return _without_secrets(version, content.read(), baseline.secrets)
    return None


def _without_secrets(version: FileVersion, data: bytes, known: KnownSecrets) -> Copy:
    if (clean := without_any_secret(data, known)) == data:
        return Copy(version, data)
    return Copy(version, clean, marked_lines(data, partial(places_of_any, known=known)))


def copy_or_older(baseline: Baseline, version: FileVersion) -> Copy | None:
    if copy := _copy_of(baseline, version):
        return copy
    older = baseline.older_copy(version)
    return _copy_of(baseline, older) if older else None


def _no_copy(baseline: Baseline, version: FileVersion) -> NoCure:
    if baseline.damaged(version.sha256):
        cause = f"The kept copy of version {version.version} is damaged"
    else:
        cause = f"No copy of version {version.version} is kept"
    return NoCure(
        f"{cause}, and no older one holds the lost text. Take the text from a backup, or accept the loss "
        "in `memory-doctor review`."
    )


def _with_those_between(baseline: Baseline, copies: Sequence[Copy]) -> Iterator[Copy]:
    """These copies of one file and its versions since the oldest of them, newest first."""
    versions = {copy.version.version: copy.version for copy in copies}
    oldest, newest = min(versions), versions[max(versions)]
    version = baseline.notes.get(newest.name) or baseline.older_copy(newest._replace(version=sys.maxsize))
    for _ in range(_MOST_BETWEEN):
        if version is None or version.version <= oldest:
            break
        versions[version.version] = version
        version = baseline.older_copy(version)
    return filter(None, (_copy_of(baseline, versions[number]) for number in sorted(versions, reverse=True)))
