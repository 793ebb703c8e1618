"""Which files an agent's diagnosis may open, whatever a config or a link says."""

import os
from collections.abc import Container, Iterable


class Fence:
    """Says whether a real path may be read.

    Its nearest listed ancestor decides, except that nothing under a sealed path is ever allowed, and
    nothing outside the `bounds`, where there are any.
    """

    def __init__(
        self,
        own: Iterable[str] = (),
        foreign: Container[str] = (),
        transcripts: Container[str] = (),
        sealed: Iterable[str] = (),
        bounds: Iterable[str] = (),
    ) -> None:
        # `foreign` and `transcripts` are not copied, since they grow with the number of agents.
        self._own, self._foreign, self._transcripts = frozenset(own), foreign, transcripts
        self._sealed, self._bounds = tuple(f"{each.rstrip('/')}/" for each in sealed), tuple(bounds)

    def is_same_as(self, other: "Fence") -> bool:
        # Tuples, since they skip the comparison of a large set that both share.
        mine = self._own, self._foreign, self._transcripts, self._sealed, self._bounds
        return mine == (other._own, other._foreign, other._transcripts, other._sealed, other._bounds)

    def allows(self, real_path: str) -> bool:
        if f"{real_path}/".startswith(self._sealed):
            return False
        if self._bounds and not lies_in(real_path, self._bounds):
            return False
        # In this order: agents may share a workspace, but no folder of transcripts is one.
        while real_path not in self._transcripts:
            if real_path in self._own:
                return True
            if real_path in self._foreign:
                return False
            parent = os.path.dirname(real_path)
            if parent == real_path:
                return True
            real_path = parent
        return False


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Whether a path is the folder or lies below it, judged by spelling alone."""
    path, folder = os.fspath(path), os.fspath(folder)
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def lies_in(path: str, places: Container[str]) -> bool:
    """Whether a path is one of these files or folders, or lies below one, judged by spelling alone."""
    while path not in places:
        path, below = os.path.dirname(path), path
        if path == below:
            return False
    return True
