"""The faults that any file or folder of an agent can have."""

import errno
from collections.abc import Iterator
from typing import Literal

from memory_doctor.core.code import Code, declare
from memory_doctor.core.problem import Problem
from memory_doctor.errors import errno_name
from memory_doctor.files.entry import PLACEHOLDER_ERRNO
from memory_doctor.files.places import Place

Expected = Literal["file", "directory", "file or directory"]

_DRIVE_GONE = (errno.ETIMEDOUT, errno.ENOTCONN, errno.ESTALE, errno.EHOSTDOWN)
PRIVACY_ADVICE = (
    "On macOS, open System Settings > Privacy & Security > Files & Folders, and allow that folder for the "
    "app that runs the doctor, such as your terminal. Under launchd, give its Python Full Disk Access."
)


def read_failure(code: Code, number: int) -> tuple[Code, str]:
    """The code with the advice that fits this errno, and a clause such as "cannot be read (EACCES)"."""
    if number == PLACEHOLDER_ERRNO:
        advice = (
            "Download it, and have the sync tool keep its folder on this device "
            "(Keep Downloaded in Finder), or move the folder out of the synced one."
        )
        return code.advising(advice), "is a cloud placeholder, whose contents are not on this device"
    if number == errno.EPERM:
        return code.advising(
            PRIVACY_ADVICE
        ), "is kept from the doctor by the system's privacy settings (EPERM)"
    if number == errno.EFBIG:
        return code.advising("Make the file smaller."), "is too large for the doctor to read (EFBIG)"
    if number in _DRIVE_GONE:
        advice = "Reconnect the network or cloud drive that holds it, or keep its folder on this device."
        return code.advising(advice), f"is on a drive that does not answer ({errno_name(number)})"
    return code, f"cannot be read ({errno_name(number)})"


class PathRule:
    """Declares a subject's `inaccessible`, `invalid_kind` and `symlink` codes, and checks a place for them.

    A `configurable` subject has `outside_roots` too. What absence means differs, so the caller reports it.
    """

    def __init__(self, subject: str, label: str, expected: Expected, *, configurable: bool = False) -> None:
        self._label = label
        self._expected = expected
        self._inaccessible = declare(
            f"{subject}.inaccessible",
            "error",
            f"{label} cannot be read, or its owner and mode shut out the workspace's owner.",
            "Give the agent's user access to it, or mend the link that leads to it.",
        )
        self._invalid_kind = declare(
            f"{subject}.invalid_kind",
            "error",
            f"{label} is not a {expected}, so the host cannot use it.",
            f"Look at what is there, move it aside, and let a {expected} take its name.",
        )
        self._symlink = declare(
            f"{subject}.symlink",
            "info",
            f"{label} is a symbolic link. Where that does harm, another finding says so.",
            "Nothing, unless the link is unexpected.",
        )
        self._outside_roots = (
            declare(
                f"{subject}.outside_roots",
                "info",
                f"{label} is configured outside the agent's own folders, so its path is redacted.",
                "Nothing, if the location is intended.",
            )
            if configurable
            else None
        )

    def check(self, place: Place, subject: str | None = None) -> Iterator[Problem]:
        """Report what is wrong with a place. `subject` says which one, where an agent has several."""
        if place.outside_roots and self._outside_roots:
            message = f"{self._label} is configured outside the agent's folders."
            yield Problem(self._outside_roots, message, place.path, subject=subject)
        if fault := self._inaccessibility(place):
            code, clause = fault
            yield Problem(code, f"{self._label} {clause}.", place.path, subject=subject)
        elif place.entry.exists and not self.fits(place):
            message = f"{self._label} is a {_kind_of(place)}, where a {self._expected} belongs."
            yield Problem(self._invalid_kind, message, place.path, subject=subject)
        elif place.entry.is_link:
            yield Problem(self._symlink, f"{self._label} is a symbolic link.", place.path, subject=subject)

    def fits(self, place: Place) -> bool:
        return _kind_of(place) in self._expected.split(" or ")

    def _inaccessibility(self, place: Place) -> tuple[Code, str] | None:
        if place.entry.is_link and place.denial == errno.ENOENT:
            return self._inaccessible, "is a link that leads nowhere (ENOENT)"
        if place.denial and (place.entry.target is None or self.fits(place)):
            return read_failure(self._inaccessible, place.denial)
        if place.shuts_out_owner and place.entry.target and self.fits(place):
            owner, mode = place.entry.target.uid, place.entry.target.mode & 0o7777
            clause = f"belongs to uid {owner} with mode {mode:04o}, which shuts out the agent's user (EACCES)"
            return self._inaccessible, clause
        return None


def _kind_of(place: Place) -> str:
    return "file" if place.entry.is_file else "directory" if place.entry.is_directory else "special file"
