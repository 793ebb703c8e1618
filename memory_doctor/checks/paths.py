"""The faults that any file or folder of an agent can have."""

import errno
from collections.abc import Iterator
from typing import Literal

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.errors import errno_name
from memory_doctor.scan.places import Place

Expected = Literal["file", "directory", "file or directory"]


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
            yield Problem(self._inaccessible, f"{self._label} {fault}.", place.path, subject=subject)
        elif place.entry.exists and not self.fits(place):
            message = f"{self._label} is a {_kind_of(place)}, where a {self._expected} belongs."
            yield Problem(self._invalid_kind, message, place.path, subject=subject)
        elif place.entry.is_link:
            yield Problem(self._symlink, f"{self._label} is a symbolic link.", place.path, subject=subject)

    def fits(self, place: Place) -> bool:
        return _kind_of(place) in self._expected.split(" or ")

    def _inaccessibility(self, place: Place) -> str | None:
        if place.entry.is_link and place.denial == errno.ENOENT:
            return "is a link that leads nowhere (ENOENT)"
        if place.denial and (place.entry.target is None or self.fits(place)):
            return f"cannot be read ({errno_name(place.denial)})"
        if place.shuts_out_owner and place.entry.target and self.fits(place):
            owner, mode = place.entry.target.uid, place.entry.target.mode & 0o7777
            return f"belongs to uid {owner} with mode {mode:04o}, which shuts out the agent's user (EACCES)"
        return None


def _kind_of(place: Place) -> str:
    return "file" if place.entry.is_file else "directory" if place.entry.is_directory else "special file"
