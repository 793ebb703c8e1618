"""What the file system says about one name, and whether a sync tool has moved that file to the cloud."""

import errno
import os
import stat
import sys
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.questions import Stat
from memory_doctor.terms import PathKind

# What macOS answers a program that may not download a placeholder's contents.
PLACEHOLDER_ERRNO = errno.EDEADLK
_SF_DATALESS = 0x40000000


class Entry(NamedTuple):
    """What has one name in a folder.

    `stat` describes the name itself and `target` what it leads to; `errno` is why either is absent.
    """

    path: Path
    stat: Stat | None = None
    target: Stat | None = None
    errno: int = 0

    @property
    def exists(self) -> bool:
        return self.stat is not None

    @property
    def is_missing(self) -> bool:
        return self.stat is None and self.errno in (errno.ENOENT, errno.ENOTDIR)

    @property
    def is_link(self) -> bool:
        return self.stat is not None and stat.S_ISLNK(self.stat.mode)

    @property
    def is_file(self) -> bool:
        """A regular file, or a link to one."""
        return self.target is not None and stat.S_ISREG(self.target.mode)

    @property
    def is_directory(self) -> bool:
        """A directory, or a link to one."""
        return self.target is not None and stat.S_ISDIR(self.target.mode)

    @property
    def may_be_directory(self) -> bool:
        """A directory, or a name of which the system's privacy settings let nothing be known."""
        return self.is_directory or self.errno == errno.EPERM

    @property
    def kind(self) -> PathKind:
        if self.stat is None:
            return "missing" if self.is_missing else "error"
        if self.is_link:
            return "symlink"
        return "file" if self.is_file else "directory" if self.is_directory else "other"


def require_downloaded(real: str) -> None:
    """Refuse a file whose contents macOS has moved to the cloud, since opening it would download them."""
    if sys.platform == "darwin" and os.lstat(real).st_flags & _SF_DATALESS:
        raise OSError(PLACEHOLDER_ERRNO, os.strerror(PLACEHOLDER_ERRNO))


def is_apple_double(path: str) -> bool:
    """Whether this is the `._a.md` in which a Mac keeps the attributes of `a.md` on a foreign disk."""
    return "._" in path and os.path.basename(path).startswith("._")


def evicted_note(name: str) -> str | None:
    """The note that an iCloud stub stands for: `.a.md.icloud` is left in the place of `a.md`."""
    is_stub = name.startswith(".") and name.lower().endswith(".md.icloud")
    return name[1 : -len(".icloud")] if is_stub else None


def stub_of(name: str) -> str:
    return f".{name}.icloud"
