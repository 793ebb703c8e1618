"""A unified diff of two byte strings, with credentials masked."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from memory_doctor.changes.edits import Edit, edits_between
from memory_doctor.secrets.detect import Certainty, mask_bytes
from memory_doctor.secrets.known import KnownSecrets, mask_everywhere, secrets_in
from memory_doctor.text import utf_16_codec

CONTEXT_LINES = 3
MOST_LINES = 500_000

LineKind = Literal["header", "hunk", "context", "removed", "added", "remark"]


class PatchLine(NamedTuple):
    """One line of a patch, without its line feed. It may hold any byte, so it is not fit for a terminal."""

    kind: LineKind
    text: bytes


def unified_diff(
    path: str, old: bytes | None, new: bytes | None, known: KnownSecrets | None = None
) -> Iterator[PatchLine]:
    """Yield the patch from `old` to `new`, where None stands for no file.

    The real lines are compared and the masked ones are shown, so a changed key is a changed line. The `known`
    keys, and those of either side, are also masked where they stand bare.
    """
    if old == new:
        return
    if remark := _why_not_by_lines(old, new):
        yield PatchLine("remark", remark.encode())
        return
    yield PatchLine("header", b"--- " + _label("a", path, old))
    yield PatchLine("header", b"+++ " + _label("b", path, new))
    secrets = {**secrets_in(old or b""), **secrets_in(new or b""), **(known or {})}
    before, after = _Side.of(old or b"", secrets), _Side.of(new or b"", secrets)
    for edits in _hunks(edits_between(before.lines, after.lines)):
        yield from _hunk_lines(edits, before, after)


class _Side(NamedTuple):
    """A file's lines, each with its line feed if it has one, and the same lines masked and without."""

    lines: list[bytes]
    masked: list[bytes]

    @classmethod
    def of(cls, data: bytes, secrets: KnownSecrets) -> "_Side":
        *whole, last = data.split(b"\n")
        lines = [line + b"\n" for line in whole] + ([last] if last else [])
        return cls(lines, mask_everywhere(data, secrets).split(b"\n"))

    def is_masked(self, number: int) -> bool:
        return self.masked[number] != self.lines[number].removesuffix(b"\n")

    def show(self, kind: LineKind, sign: bytes, number: int) -> Iterator[PatchLine]:
        yield PatchLine(kind, sign + self.masked[number])
        if not self.lines[number].endswith(b"\n"):
            yield PatchLine("remark", b"\\ No newline at end of file")


def _why_not_by_lines(old: bytes | None, new: bytes | None) -> str | None:
    sides = [data for data in (old, new) if data]
    sizes = " to ".join("no file" if data is None else f"{len(data):,} bytes" for data in (old, new))
    if not sides:
        return f"An empty file was {'added' if old is None else 'removed'}."
    if any(map(utf_16_codec, sides)):
        return f"UTF-16 text is not compared by lines. It went from {sizes}."
    if any(b"\0" in data for data in sides):
        return f"Binary files differ. It went from {sizes}."
    if any(data.count(b"\n") > MOST_LINES for data in sides):
        return f"A file of over {MOST_LINES:,} lines is not compared. It went from {sizes}."
    return None


def _label(side: str, path: str, data: bytes | None) -> bytes:
    """Spell a file's name as git does, so that `patch` reads any name back."""
    if data is None:
        return b"/dev/null"
    name = mask_bytes(os.fsencode(f"{side}/{path.lstrip('/')}"), Certainty.CERTAIN)
    if path.isprintable() and not {'"', "\\"} & set(path):
        return name + b"\t" if " " in path else name
    return b'"%b"' % b"".join(b"%c" % c if 32 <= c < 127 and c not in b'"\\' else b"\\%03o" % c for c in name)


def _hunks(edits: Sequence[Edit]) -> list[list[Edit]]:
    """Group the edits whose context lines touch."""
    hunks: list[list[Edit]] = []
    for edit in edits:
        if hunks and edit.old.start - hunks[-1][-1].old.stop <= 2 * CONTEXT_LINES:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    return hunks


def _hunk_lines(edits: list[Edit], before: _Side, after: _Side) -> Iterator[PatchLine]:
    first, last = edits[0], edits[-1]
    lead = min(CONTEXT_LINES, first.old.start)
    trail = min(CONTEXT_LINES, len(before.lines) - last.old.stop)
    old = range(first.old.start - lead, last.old.stop + trail)
    new = range(first.new.start - lead, last.new.stop + trail)
    yield PatchLine("hunk", f"@@ -{_span(old)} +{_span(new)} @@".encode())
    position = old.start
    for edit in [*edits, Edit(old[len(old) :], new[len(new) :])]:
        for number in range(position, edit.old.start):
            # One side alone may have the heading that marks this line as part of a key.
            twin = number + edit.new.start - edit.old.start
            side, at = (after, twin) if after.is_masked(twin) else (before, number)
            yield from side.show("context", b" ", at)
        for number in edit.old:
            yield from before.show("removed", b"-", number)
        for number in edit.new:
            yield from after.show("added", b"+", number)
        position = edit.old.stop


def _span(lines: range) -> str:
    return str(lines.stop) if len(lines) == 1 else f"{lines.start + bool(lines)},{len(lines)}"
