"""Says why a file cannot be edited."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from memory_doctor.errors import RepairDenied, errno_name
from memory_doctor.files import posix

_LINKED = ("unsafe_target", "a folder on the way to it is a symbolic link, or is no folder")
_CAUSES = {
    errno.ELOOP: _LINKED,
    errno.ENOTDIR: _LINKED,
    errno.ENOENT: ("stale_preview", "it or its folder has gone since the preview"),
    errno.EEXIST: ("stale_preview", "something else has taken its name since the preview"),
    errno.ENOSPC: ("disk_full", "the disk is full"),
    errno.EDQUOT: ("disk_full", "the disk quota is used up"),
    errno.EROFS: ("read_only", "the disk is read-only"),
    errno.EACCES: ("read_only", "this user has no permission for it or its folder"),
    errno.EPERM: ("read_only", "this user has no permission for it or its folder"),
}


def refusal(shown: str, cause: str, reason: str) -> RepairDenied:
    return RepairDenied(f"{shown} cannot be written: {cause}.", reason=reason)


def stale(shown: str) -> RepairDenied:
    return refusal(shown, "it has changed since it was read, so run the command again", "stale_preview")


@contextmanager
def refusing(shown: str) -> Iterator[None]:
    """Turn an `OSError` into a refusal that names the file and the cause."""
    try:
        yield
    except OSError as error:
        reason, cause = _CAUSES.get(error.errno or 0, ("write_failed", error.strerror or "a write failed"))
        raise refusal(shown, f"{cause} ({errno_name(error)})", reason) from error


def require_own_folder(shown: str, parent: int) -> None:
    if not posix.acts_for(os.fstat(parent).st_uid):
        raise refusal(shown, "its folder belongs to another user", "other_owner")


def require_replaceable(shown: str, found: os.stat_result | None) -> os.stat_result:
    """Refuse anything but a plain, writable file that has one name and whose owner can be kept."""
    if found is None:
        raise stale(shown)
    if stat.S_ISLNK(found.st_mode):
        raise refusal(shown, "it is a symbolic link", "unsafe_target")
    if not stat.S_ISREG(found.st_mode):
        raise refusal(shown, "it is not a regular file", "unsafe_target")
    if found.st_nlink > 1:
        raise refusal(shown, "it has a hard link, which would keep the old text", "unsafe_target")
    if not posix.acts_for(found.st_uid):
        raise refusal(shown, "it belongs to another user", "other_owner")
    if not found.st_mode & stat.S_IWUSR:
        raise refusal(shown, "it is read-only", "read_only")
    return found
