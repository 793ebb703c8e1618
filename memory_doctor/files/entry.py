"""What the file system says about one name, and whether a sync tool has moved that file to the cloud."""

import errno
import stat
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.files.questions import Stat
from memory_doctor.terms import PathKind

# What macOS answers a program that may not download a placeholder's contents.
PLACEHOLDER_ERRNO = errno.EDEADLK


@dataclass(frozen=True, slots=True)
class Entry:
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
    def kind(self) -> PathKind:
        if self.stat is None:
            return "missing" if self.is_missing else "error"
        if self.is_link:
            return "symlink"
        return "file" if self.is_file else "directory" if self.is_directory else "other"


def evicted_note(name: str) -> str | None:
    """The note that an iCloud stub stands for: `.a.md.icloud` is left in the place of `a.md`."""
    is_stub = name.startswith(".") and name.lower().endswith(".md.icloud")
    return name[1 : -len(".icloud")] if is_stub else None


def stub_of(name: str) -> str:
    return f".{name}.icloud"
