"""What the path checks and the inventory need to know about a file or folder."""

import stat
from pathlib import Path
from typing import NamedTuple

from memory_doctor.errors import errno_name
from memory_doctor.files import posix
from memory_doctor.files.entry import Entry
from memory_doctor.files.questions import Stat
from memory_doctor.terms import Fields


class Place(NamedTuple):
    entry: Entry
    shown: str
    outside_roots: bool
    # The errno that keeps the doctor out, or 0.
    denial: int
    shuts_out_owner: bool

    @property
    def path(self) -> Path:
        return self.entry.path

    @property
    def is_readable_directory(self) -> bool:
        return self.entry.is_directory and not self.denial

    @property
    def is_readable_file(self) -> bool:
        return self.entry.is_file and not self.denial

    def fields(self, markdown_files: int | None = None) -> Fields:
        """The fields of `PathInfo`, for it and the payloads that extend it."""
        return {
            "path": self.shown,
            "exists": self.entry.exists,
            "kind": self.entry.kind,
            "redacted": self.outside_roots or None,
            "markdown_files": markdown_files,
            "error": errno_name(self.denial) if self.denial else None,
        }


def shuts_out(file: Stat, user: int | None) -> bool:
    """Whether owner and mode deny this user reading, which a doctor that runs as root would not notice."""
    if not user:
        return False
    needed = 0o5 if stat.S_ISDIR(file.mode) else 0o4
    if file.uid == user:
        return file.mode >> 6 & needed != needed
    as_member, as_other = file.mode >> 3 & needed == needed, file.mode & needed == needed
    if as_member == as_other:
        return not as_other
    return not (as_member if file.gid in posix.groups_of(user) else as_other)
