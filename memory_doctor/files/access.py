"""Who may open a file, so that one which takes its place or its text lets nobody else in."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from operator import and_
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files import posix


class Access(NamedTuple):
    """A file's permissions, its group and its access list in hexadecimal, which is empty if it has none."""

    mode: int
    group: int
    acl: str = ""

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "Access":
        found = os.stat(path)
        return cls(found.st_mode & 0o777, found.st_gid, posix.acl_of(path).hex())

    @classmethod
    def for_text(cls, source: Path, target: Path) -> "Access":
        """The most that a new file may allow, which takes text from another. Its owner can write to it."""
        own, folders = cls.of(source), set(source.parents) - set(target.parents)
        # A file in a closed folder is private, whatever its own mode.
        is_open = all(cls.of(each).in_any_group().mode & stat.S_IXOTH for each in folders)
        return own._replace(mode=own.mode & (0o666 if is_open else 0) | PRIVATE.mode)

    @property
    def text(self) -> str:
        """The form that is stored, which `access_from` reads."""
        return f"{self.mode:o}:{self.group}:{self.acl}"

    def in_any_group(self) -> "Access":
        """What is left where the group or the list cannot be kept: only that which everybody had."""
        shared = 0 if self.acl else self.mode >> 3 & self.mode & 0o7
        return Access(self.mode & 0o700 | shared << 3 | shared, self.group)

    def give_to(self, descriptor: int) -> None:
        """Give it to a new file, in place of what that has inherited from its folder."""
        access = self
        with suppress(OSError):  # only a member may give a file to a group
            posix.give_owner(descriptor, -1, self.group)
        if os.fstat(descriptor).st_gid != self.group:
            access = self.in_any_group()
        if not posix.set_acl(descriptor, bytes.fromhex(access.acl)):
            access = self.in_any_group()
        os.fchmod(descriptor, access.mode)


PRIVATE = Access(0o600, -1)


@lru_cache(maxsize=256)
def access_from(text: str | None) -> Access | None:
    with suppress(ValueError):
        mode, group, acl = (text or "").split(":")
        return Access(int(mode, 8) & 0o777, int(group), bytes.fromhex(acl).hex())
    return None


def common_to(files: Sequence[Access]) -> Access:
    """The access that lets in only those who may open all of these files."""
    if any((each.group, each.acl) != (files[0].group, files[0].acl) for each in files):
        files = [each.in_any_group() for each in files]
    return files[0]._replace(mode=reduce(and_, (each.mode for each in files)))
