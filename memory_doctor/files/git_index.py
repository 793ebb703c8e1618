"""Reads what git has for a file, from its index and objects.

Git itself is not run, so no hook, filter or program of the repository is, and every surface gets one answer.
"""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from memory_doctor import limits
from memory_doctor.errors import errno_name
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import git_folders
from memory_doctor.files.questions import Stat

_MOST_INDEX_BYTES = 128 * 1024 * 1024
_CHECKSUM_BYTES = 20


class GitUnreadable(Exception):
    """Git's files give no answer. The message is a clause that says why."""


class Tracked(NamedTuple):
    """A file's entry in the index."""

    blob: bytes
    size: int
    mtime_ns: int
    # Whether a merge or a rebase has stopped at it.
    is_unmerged: bool
    # Whether a sparse checkout leaves it out.
    is_left_out: bool

    def is_same_as(self, data: bytes | None, file: Stat | None) -> bool:
        """Whether git sees no change. Like git, this trusts the size and time, which covers filters."""
        if data is None or file is None:
            return self.is_left_out
        return (self.size, self.mtime_ns) == (file.size, file.mtime_ns) or self.blob in _blob_ids(data)


class Checkout:
    """One working tree. Its methods raise `GitUnreadable`."""

    def __init__(self, disk: Disk, root: Path) -> None:
        self._disk, self._root = disk, root
        self._own, self._common = git_folders(disk, root)

    def entry(self, path: Path) -> Tracked | None:
        """The entry for a real path below the root, or None if git does not track it."""
        index, name = self._own / "index", bytes(path.relative_to(self._root))
        if self._disk.look(index).is_missing:
            return None
        return self._disk.derive((Tracked, index, name), [index], lambda: self._find(index, name))

    def entries(self) -> dict[str, Tracked]:
        """Every entry by its path from the root. A sparse index has whole folders, which end in a slash."""
        index = self._own / "index"
        found = () if self._disk.look(index).is_missing else self._entries(index)
        return {os.fsdecode(name): each for name, each in found}

    def holds(self, data: bytes) -> bool:
        """Whether this text was ever added to the repository, on any branch."""
        return any(self.blob(each) is not None for each in _blob_ids(data))

    def blob(self, blob_id: bytes) -> bytes | None:
        from dulwich.object_store import DiskObjectStore

        objects = self._common / "objects"
        if denial := self._disk.denial(objects):
            raise GitUnreadable(f"its objects cannot be read ({errno_name(denial)})")
        try:
            with closing(DiskObjectStore(objects, loose_object_size_limit=2 * limits.NOTE_BYTES)) as store:
                return store.get_raw(blob_id)[1]  # type: ignore[arg-type]
        except KeyError:
            return None
        except Exception as error:  # dulwich has no one class for what a damaged pack can raise
            raise GitUnreadable(f"its objects cannot be read ({type(error).__name__})") from None

    def moved_since(self, moment: float) -> bool:
        """Whether HEAD last moved after this time, and by a checkout, a pull or the like: not by a commit."""
        log = self._own / "logs/HEAD"
        found = self._disk.look(log).target
        if found is None or found.mtime_ns / 1e9 < moment:
            return False
        last = self._read(log).rstrip().rpartition(b"\n")[2]
        return not last.partition(b"\t")[2].startswith(b"commit")

    def _find(self, index: Path, name: bytes) -> Tracked | None:
        # The entries are sorted, and instruction files come early.
        return next(
            (found if each == name else None for each, found in self._entries(index) if each >= name), None
        )

    def _entries(self, index: Path) -> Iterator[tuple[bytes, Tracked]]:
        from dulwich.index import EXTENDED_FLAG_INTEND_TO_ADD, EXTENDED_FLAG_SKIP_WORKTREE, Stage, read_index

        data = self._read(index)
        body, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
        if checksum not in (hashlib.sha1(body).digest(), bytes(_CHECKSUM_BYTES)):
            raise GitUnreadable("its index is damaged, or uses SHA-256")
        shared = (
            each.partition(".")[2] for each in self._disk.names_or_none(self._own) if "sharedindex." in each
        )
        if any(len(each) == 2 * _CHECKSUM_BYTES and bytes.fromhex(each) in body for each in shared):
            raise GitUnreadable("its index is split; `git update-index --no-split-index` joins it")
        try:
            for each in read_index(io.BytesIO(data)):
                seconds, nanoseconds = each.mtime if isinstance(each.mtime, tuple) else (int(each.mtime), 0)
                is_unmerged = each.stage() != Stage.NORMAL
                is_left_out = bool(each.extended_flags & EXTENDED_FLAG_SKIP_WORKTREE)
                mtime_ns = seconds * 10**9 + nanoseconds
                # After `git add -N` git has only the name, with the id of an empty text.
                if not each.extended_flags & EXTENDED_FLAG_INTEND_TO_ADD:
                    yield each.name, Tracked(each.sha, each.size, mtime_ns, is_unmerged, is_left_out)
        except Exception:  # as above
            raise GitUnreadable("its index is damaged") from None

    def _read(self, path: Path) -> bytes:
        try:
            return self._disk.read(path, limit=_MOST_INDEX_BYTES)
        except OSError as error:
            raise GitUnreadable(f"its file {path.name} cannot be read ({errno_name(error)})") from None


def _blob_ids(data: bytes) -> set[bytes]:
    """The ids that git could give this text. With `core.autocrlf`, it stores CRLF as LF."""
    texts = {data, data.replace(b"\r\n", b"\n")}
    return {hashlib.sha1(b"blob %d\0%b" % (len(text), text)).hexdigest().encode() for text in texts}
