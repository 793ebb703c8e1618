"""Which paths a report may name."""

import os
from collections.abc import Iterable
from pathlib import Path

from memory_doctor.files.fence import is_within
from memory_doctor.path_map import with_containers_paths
from memory_doctor.secrets.detect import Certainty, mask_secrets
from memory_doctor.text import printable

_SHOWN_CHARACTERS = 100
# More than is shown, so that a key which the cut would split is still recognised.
_SEARCHED_CHARACTERS = 1000


def shown(text: str) -> str:
    """Make a name or message safe for a report, even where a file has been named after a key."""
    return mask_secrets(printable(with_containers_paths(text)), Certainty.CERTAIN)


def shown_setting(value: str) -> str:
    """Like `shown`, for a name out of a host's config, which may be of any length."""
    return shown(value[:_SEARCHED_CHARACTERS])[:_SHOWN_CHARACTERS]


class PathNamer:
    """Names the paths under an agent's roots, and redacts all others."""

    def __init__(self, roots: Iterable[Path | str]) -> None:
        self._roots = {os.fspath(root) for root in roots}

    def may_name(self, path: Path | str) -> bool:
        path = os.path.normpath(path)
        return any(is_within(path, root) for root in self._roots)

    def is_public(self, path: Path | str) -> bool:
        """Whether a command in a report may hold this path: it is neither redacted nor masked."""
        return self.may_name(path) and self.name(path) == printable(os.path.normpath(path))

    def name(self, path: Path | str) -> str:
        """The absolute path, or `[redacted:NAME]` outside the agent's roots. Safe to show."""
        path = os.path.normpath(path)
        return shown(path if self.may_name(path) else f"[redacted:{os.path.basename(path)}]")
