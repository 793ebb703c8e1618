"""The signs that a change was an accident. Each was chosen because it told accidents apart in real memory."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from memory_doctor.changes.lines import Line, says_something, size_of, utf8_of
from memory_doctor.core.baseline import FileVersion
from memory_doctor.notes.kinds import is_log
from memory_doctor.patterns import lazy_pattern
from memory_doctor.terms import Accident
from memory_doctor.text import utf_16_codec

# A file that has gone or is blank was moved if no more than this share of its text is nowhere.
LEFT_BEHIND_SHARE = 0.2
_SMALLEST_GUTTED_BYTES = 2000
_GUTTED_SHARE = 0.15
_NOT_ASCII = lazy_pattern(r"[^\0-\x7f]+")
_MISREAD_AS = ("cp1252", "latin-1", "cp1251", "cp437", "mac_roman", "gb18030", "big5", "cp932", "cp949")
_MOST_LINES_TRIED = 200


class Removal(NamedTuple):
    """What one change took out of a file. Lines that moved word for word to another file are left out."""

    before: FileVersion
    # The old text is empty where no copy is kept, and the new one None where the file has gone.
    old: bytes
    new: bytes | None
    # The lines that it could lose, those that went, and those of them that were not reworded either.
    held: Sequence[Line]
    removed: Sequence[Line]
    lost: Sequence[Line]

    @property
    def lost_share(self) -> float:
        return size_of(self.lost) / max(1, size_of(self.held))

    @property
    def had_text(self) -> bool:
        return says_something(self.old) if self.old else self.before.has_text


def signs_of(removal: Removal, new_sha256: str, earlier: Sequence[FileVersion]) -> Iterator[Accident]:
    """The signs that the change shows, the plainest first. `earlier` are the file's versions before it."""
    before, new, is_nowhere = removal.before, removal.new, removal.lost_share > LEFT_BEHIND_SHARE
    if not removal.had_text or new is None:
        if removal.had_text and before.role == "index" and is_nowhere:
            yield "wiped"
        return
    if _is_garbled(removal.old, new, removal.removed):
        yield "garbled"
    if not says_something(new):
        if not is_nowhere:
            return
        yield "wiped"
    # A text that git took away comes back with `git stash pop`.
    if removal.lost and any(was.sha256 == new_sha256 and then.by != "git" for was, then in pairwise(earlier)):
        yield "rolled_back"
    # Entries of a log resemble each other, but one or two reworded lines are a correction.
    gone = removal.removed if len(removal.removed) > 2 else removal.lost
    if before.role == "note" and is_log(os.path.basename(before.name)) and 2 * len(gone) >= len(removal.held):
        yield "log_overwritten"
    is_gutted = before.size >= _SMALLEST_GUTTED_BYTES and len(new) < _GUTTED_SHARE * before.size
    if is_gutted and removal.lost_share >= 0.5 and not _was_ever_halved(earlier):
        yield "gutted"


def _was_ever_halved(versions: Sequence[FileVersion]) -> bool:
    """Whether the file is one that gets cut. A cut that the doctor took back does not show that."""
    undone = {cut.version for cut, then in pairwise(versions) if then.by == "doctor"}
    return any(
        now.sha256 and 2 * now.size <= was.size and now.by != "doctor" and now.version not in undone
        for was, now in pairwise(versions)
    )


def _is_garbled(old: bytes, new: bytes, removed: Sequence[Line]) -> bool:
    """Whether NUL bytes came, or most of the removed lines that are not ASCII came back mangled."""
    if b"\0" in new and b"\0" not in old and not utf_16_codec(new):
        return True
    lines = list(islice((line.text for line in removed if not line.text.isascii()), _MOST_LINES_TRIED))
    if not lines:
        return False
    was, now = utf8_of(old).decode(), utf8_of(new).decode()
    mangled = sum(any(each in now and each not in was for each in _manglings(line)) for line in lines)
    return 2 * max(mangled, now.count("\ufffd") - was.count("\ufffd") - 1) >= len(lines)


def _manglings(line: str) -> set[str]:
    """How a line would begin to differ if its UTF-8 were read in another encoding, or saved as ASCII."""
    letters = max(_NOT_ASCII.findall(line), key=len).encode()
    misread = (letters.decode(encoding, "ignore")[:3] for encoding in _MISREAD_AS)
    return {
        line.strip().encode("ascii", "replace").decode(),
        *(each for each in misread if not each.isascii()),
    }
