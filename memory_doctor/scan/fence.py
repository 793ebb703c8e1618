"""Which files an agent's diagnosis may open, whatever a config or a link says."""

import os
from collections.abc import Iterable


class Fence:
    """Says whether a real path may be read.

    Its nearest listed ancestor decides, except that nothing under a sealed path is ever allowed.
    """

    def __init__(
        self,
        own: Iterable[str] = (),
        foreign: Iterable[str] = (),
        transcripts: Iterable[str] = (),
        sealed: Iterable[str] = (),
    ) -> None:
        # Later entries win a tie: agents may share a workspace, but no folder of transcripts is one.
        self._verdicts = (
            dict.fromkeys(foreign, False) | dict.fromkeys(own, True) | dict.fromkeys(transcripts, False)
        )
        self._sealed = tuple(sealed)

    def allows(self, real_path: str) -> bool:
        if any(is_within(real_path, sealed) for sealed in self._sealed):
            return False
        while real_path not in self._verdicts:
            parent = os.path.dirname(real_path)
            if parent == real_path:
                return True
            real_path = parent
        return self._verdicts[real_path]


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Whether a path is the folder or lies below it, judged by spelling alone."""
    path, folder = os.fspath(path), os.fspath(folder)
    return path == folder or path.startswith(folder.rstrip("/") + "/")
