"""The checkout that some instruction files lie in, and the finding that its checks share.

A search goes through `glance`. Only the questions that a result rests on are put to `disk`, since the hook
asks those again at every turn.
"""

import os
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.code import declare
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import git_folders
from memory_doctor.files.git_history import head_of
from memory_doctor.files.git_index import Checkout, GitUnreadable, Tracked
from memory_doctor.files.gitignore import Ignores
from memory_doctor.markdown.mentions import Mentions
from memory_doctor.markdown.parse import is_dense
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import Note, note_bytes

STALE = declare(
    "content.stale",
    "warn",
    "An instruction file names a file that git shows was deleted or renamed, or a script or target that "
    "nothing in the repository defines. The agent is sent to something that is not there.",
    "Name what has taken its place, or remove the instruction.",
    curable=lambda problem: problem.meant is not None,
)

# The hook looks at this many named files again. For any more it looks at git's index.
MOST_WATCHED = 100
_AGENT_FOLDERS = (".claude", ".agents", ".codex", ".cursor", ".gemini", ".github", ".opencode")


class CannotTell(Exception):
    """A check has no answer. The message is a clause that says why."""


class Instructions(NamedTuple):
    path: str
    mentions: Mentions
    # The folders that a path may start from, relative to the root: the file's own first, the root last.
    bases: tuple[str, ...]
    # Those in which a bare name is taken to lie. At the root, it could be any package's.
    own_bases: tuple[str, ...]


class Repository:
    """One checkout, or a folder that is in none. What needs git raises `GitUnreadable`."""

    def __init__(self, disk: Disk, glance: Disk, root: Path) -> None:
        self.disk, self.glance, self.root = disk, glance, root
        self.ignores = Ignores(root)
        self._present: set[str] = set()
        self.exists = cache(lambda path: not glance.look(f"{root}/{path}").is_missing)

    def read(self, note: Note) -> Instructions:
        folders = (os.path.dirname(self.glance.real(note.path)), self.glance.real(Path(note.path).parent))
        own = []
        for folder in (Path(each) for each in folders if Path(each).is_relative_to(self.root)):
            parts = folder.relative_to(self.root).parts
            owner = next((parts[:at] for at, name in enumerate(parts) if name in _AGENT_FOLDERS), parts)
            own += ["/".join(parts), "/".join(owner)]
        mentions = self.disk.derive(
            (Mentions, self.glance.real(note.path)), [note.path], partial(_mentions_in, self.disk, note)
        )
        return Instructions(note.path, mentions, tuple(dict.fromkeys([*own, ""])), tuple(dict.fromkeys(own)))

    def watch(self, path: str) -> None:
        """Have the next run notice that this file has gone. An edit of it changes no answer."""
        if path in self._present:
            return
        self._present.add(path)
        if len(self._present) <= MOST_WATCHED:
            self.disk.denial(f"{self.root}/{path}")
        else:
            self.watch_index()

    def watch_index(self) -> None:
        self.disk.look(self._index_file)

    def head(self) -> bytes | None:
        self._require_git()
        return head_of(self.disk, self.root)

    def _require_git(self) -> None:
        if not self.disk.look(self.root / ".git").target:
            raise GitUnreadable("the instructions are in no checkout")

    @cached_property
    def _index_file(self) -> Path:
        return git_folders(self.glance, self.root)[0] / "index"

    @cached_property
    def index(self) -> dict[str, Tracked]:
        self._require_git()
        try:
            entries = Checkout(self.glance, self.root).entries()
            if any(path.endswith("/") for path in entries):
                raise GitUnreadable("its index is sparse")
        except GitUnreadable:
            self.watch_index()
            raise
        return entries

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.index:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found


def _mentions_in(disk: Disk, note: Note) -> Mentions:
    text = readable_text(note_bytes(disk, note))
    return Mentions("" if is_dense(text.encode()) else text)
