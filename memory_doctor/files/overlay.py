"""A disk that shows files as they would be after changes that have not been written."""

import errno
import hashlib
import io
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from memory_doctor.files.disk import AnyPath, Disk, os_error
from memory_doctor.files.entry import Entry
from memory_doctor.files.questions import Stat


class Overlay(Disk):
    """`below` with these files and folders laid over it. Missing parents appear too.

    It starts from what `below` has seen and worked out, so a diagnosis reads only the changed files.
    """

    def __init__(self, below: Disk, files: Mapping[Path, bytes], folders: Iterable[Path] = ()) -> None:
        super().__init__(below.fence, below)
        self._answers = below._answers.copy()
        earlier = below if isinstance(below, Overlay) else None
        # All by real path. A folder's children are those that are pending.
        self._data: dict[str, bytes] = dict(earlier._data) if earlier else {}
        self._stats: dict[str, Stat] = dict(earlier._stats) if earlier else {}
        for path, data in files.items():
            self._add(self.real(path), data)
        for folder in folders:
            self._add(self.real(folder), None)
        self._by_inode = {(each.device, each.inode): each for each in self._stats.values()}
        self._children: dict[str, dict[str, Stat]] = {}
        for real, own in self._stats.items():
            self._children.setdefault(os.path.dirname(real), {})[os.path.basename(real)] = own

    def look(self, path: AnyPath) -> Entry:
        entry = super().look(path)
        if entry.target:
            pending = self._by_inode.get((entry.target.device, entry.target.inode))
        else:
            pending = self._stats.get(self.real(path))
        return Entry(entry.path, entry.stat if entry.is_link else pending, pending) if pending else entry

    def listing(self, folder: AnyPath) -> dict[str, Stat]:
        real = self.real(folder)
        return ({} if self._is_new_folder(real) else super().listing(folder)) | self._children.get(real, {})

    def denial(self, path: AnyPath) -> int:
        return 0 if self.real(path) in self._stats else super().denial(path)

    @contextmanager
    def open(self, path: AnyPath, *, follow: bool = False) -> Iterator[BinaryIO]:
        if (data := self._data.get(self._admit(path, follow))) is not None:
            yield io.BytesIO(data)
        else:
            with super().open(path, follow=follow) as stream:
                yield stream

    def read_listed(self, real: str, limit: int) -> bytes:
        if real not in self._data:
            return super().read_listed(real, limit)
        if len(self._data[real]) > limit:
            raise os_error(errno.EFBIG)
        return self._data[real]

    def _names_or_errno(self, folder: AnyPath) -> frozenset[str] | int:
        real = self.real(folder)
        names = frozenset() if self._is_new_folder(real) else super()._names_or_errno(folder)
        return names if isinstance(names, int) else names.union(self._children.get(real, ()))

    def _is_new_folder(self, real: str) -> bool:
        return real in self._stats and real not in self._data

    def _add(self, real: str, data: bytes | None) -> None:
        """Record a pending file, or with no data a folder."""
        old = self._stats.get(real) or super().look(real).target
        if old and data is None:
            return
        if old is None:
            self._add(folder := os.path.dirname(real), None)
            parent = self._stats.get(folder) or super().look(folder).target
            assert parent
            mode = stat.S_IFDIR | 0o700 if data is None else stat.S_IFREG | 0o600
            old = parent._replace(mode=mode, inode=-_number_for(os.fsencode(real)), links=1)
        # The change time stands for the content: long settled, and different for different bytes.
        self._stats[real] = old._replace(
            size=len(data or b""), mtime_ns=time.time_ns(), ctime_ns=_number_for(data or b"")
        )
        if data is not None:
            self._data[real] = data


def _number_for(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:7])
