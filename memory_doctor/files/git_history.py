"""Finds the commit that deleted a file, and where git's renames lead from there. Git itself is not run.

Only first parents are followed, and only some of their trees are opened, so the cost has a bound.
"""

import os
import posixpath
import re
import stat
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memory_doctor import limits
from memory_doctor.errors import errno_name
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import git_folders
from memory_doctor.files.git_index import GitUnreadable, Tracked

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

MOST_COMMITS = 2000
# Each tree that is opened lies further back than the last by this share of its distance from HEAD.
_STRIDE = 0.2
_MOST_RENAMES = 10
_MOST_COMPARED = 50
# As in git, a file with half of another's text is that file, renamed.
_LEAST_SIMILARITY = 0.5
_MOST_REF_BYTES = 64 * 1024 * 1024
_EMPTY_BLOB = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_COMMIT = re.compile(rb"tree ([0-9a-f]{40})\n(?:parent ([0-9a-f]{40})\n)?")


class Deletion(NamedTuple):
    """What became of a file. Without a commit, the change is not committed yet."""

    commit: str | None
    renamed_to: str | None


class _Entry(NamedTuple):
    mode: int
    id: bytes


class _Commit(NamedTuple):
    id: bytes
    tree: bytes


def head_of(disk: Disk, root: Path) -> bytes | None:
    """The id of the commit that is checked out, or None before the first commit."""
    own, common = git_folders(disk, root)
    head = _text_of(disk, own / "HEAD")
    if head and head.startswith(b"ref: refs/"):
        name = head.removeprefix(b"ref: ")
        if name == b"refs/heads/.invalid":
            raise GitUnreadable("its branches are kept in a reftable")
        head = _text_of(disk, common / os.fsdecode(name))
        if head is None:
            packed = (_text_of(disk, common / "packed-refs") or b"") + b"\n"
            before, found, _ = packed.partition(b" %b\n" % name)
            if not found:
                return None
            head = before.rpartition(b"\n")[2]
    if not (head and re.fullmatch(rb"[0-9a-f]{40}", head)):
        raise GitUnreadable("its HEAD is damaged, or uses SHA-256")
    return head


def _text_of(disk: Disk, path: Path) -> bytes | None:
    try:
        return disk.read(path, limit=_MOST_REF_BYTES).strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise GitUnreadable(f"its HEAD cannot be read ({errno_name(error)})") from None


@contextmanager
def history_of(disk: Disk, root: Path, head: bytes) -> Iterator["History"]:
    """The history that ends in this commit. Any fault of git's objects is raised as `GitUnreadable`."""
    from dulwich.object_store import DiskObjectStore

    common = git_folders(disk, root)[1]
    shallow = frozenset((_text_of(disk, common / "shallow") or b"").split())
    try:
        store = DiskObjectStore(common / "objects", loose_object_size_limit=2 * limits.NOTE_BYTES)
        with closing(store):
            yield History(store, head, shallow)
    except GitUnreadable:
        raise
    except Exception as error:  # dulwich has no one class for what a damaged pack can raise
        raise GitUnreadable(f"its objects cannot be read ({type(error).__name__})") from None


class History:
    """HEAD and its first parents. A commit's age is its distance from HEAD, and paths start at the root."""

    def __init__(self, store: "DiskObjectStore", head: bytes, shallow: frozenset[bytes]) -> None:
        self._store, self._shallow = store, shallow
        self._commits: list[_Commit] = []
        self._next: bytes | None = head
        self._trees: dict[bytes, dict[str, _Entry]] = {}
        self._added: dict[int, dict[str, bytes]] = {}
        # Whether a search has reached the end of a shallow clone.
        self.is_cut_short = False
        self._reaches(0)

    def last_held(self, path: str) -> int | None:
        """The age of the newest commit that holds this file, or None if none is found."""
        if self._is_behind_a_link(path):
            return None
        newer = -1
        for age in self._samples():
            if self._blob(age, path):
                return bisect_left(range(age), True, newer + 1, key=lambda at: bool(self._blob(at, path)))
            newer = age
        return None

    def deletion(self, path: str, age: int, index: Mapping[str, Tracked]) -> Deletion:
        """What became of a file that was `last_held` at this age."""
        self._reaches(age)
        commit = self._commits[age - 1].id.decode() if age else None
        for _ in range(_MOST_RENAMES):
            added = self._added_after(age) if age else self._staged(index)
            # A file that is gone from the disk alone has not been renamed, as far as git knows.
            target = None if not age and path in index else self._likest(path, age, added)
            if target is None or target in index:
                return Deletion(commit, target)
            path, later = target, range(age - 1)
            age = bisect_left(later, True, key=lambda at: bool(self._blob(at, path)))
        return Deletion(commit, None)

    def _samples(self) -> Iterator[int]:
        age = 0
        while self._reaches(age):
            yield age
            age += 1 + int(age * _STRIDE)
        yield len(self._commits) - 1

    def _reaches(self, age: int) -> bool:
        while len(self._commits) <= min(age, MOST_COMMITS) and (commit := self._next):
            found = _COMMIT.match(self._raw(commit))
            if found is None:
                raise GitUnreadable("one of its commits is damaged")
            self._commits.append(_Commit(commit, found[1]))
            self.is_cut_short = commit in self._shallow and found[2] is not None
            self._next = None if self.is_cut_short else found[2]
        return age < len(self._commits)

    def _raw(self, object_id: bytes) -> bytes:
        return self._store.get_raw(object_id)[1]  # type: ignore[arg-type]

    def _tree(self, tree: bytes) -> dict[str, _Entry]:
        if tree not in self._trees:
            from dulwich.objects import parse_tree

            rows = parse_tree(self._raw(tree), 20)
            self._trees[tree] = {os.fsdecode(name): _Entry(mode, each) for name, mode, each in rows}
        return self._trees[tree]

    def _descend(self, age: int, path: str) -> tuple[_Entry | None, bool]:
        """The last entry on the way to a path, and whether it is the path's own."""
        entry: _Entry | None = _Entry(stat.S_IFDIR, self._commits[age].tree)
        for name in path.split("/"):
            if entry is None or not stat.S_ISDIR(entry.mode):
                return entry, False
            entry = self._tree(entry.id).get(name)
        return entry, True

    def _blob(self, age: int, path: str) -> bytes | None:
        entry, is_own = self._descend(age, path)
        return entry.id if entry and is_own and stat.S_ISREG(entry.mode) else None

    def _is_behind_a_link(self, path: str) -> bool:
        """Whether HEAD has a link or a submodule in the place of the file, or of a folder above it."""
        entry = self._descend(0, path)[0]
        return entry is not None and not stat.S_ISREG(entry.mode)

    def _added_after(self, age: int) -> dict[str, bytes]:
        if age not in self._added:
            old, new = self._commits[age].tree, self._commits[age - 1].tree
            self._added[age] = dict(self._additions(self._tree(old), new, ""))
        return self._added[age]

    def _additions(self, old: Mapping[str, _Entry], tree: bytes, folder: str) -> Iterator[tuple[str, bytes]]:
        for name, entry in self._tree(tree).items():
            before = old.get(name)
            if stat.S_ISDIR(entry.mode) and entry != before:
                held = self._tree(before.id) if before and stat.S_ISDIR(before.mode) else {}
                yield from self._additions(held, entry.id, f"{folder}{name}/")
            elif stat.S_ISREG(entry.mode) and before is None:
                yield folder + name, entry.id

    def _staged(self, index: Mapping[str, Tracked]) -> dict[str, bytes]:
        if 0 not in self._added:
            self._added[0] = {path: each.blob for path, each in index.items() if not self._blob(0, path)}
        return self._added[0]

    def _likest(self, path: str, age: int, added: Mapping[str, bytes]) -> str | None:
        """The one added file that has the deleted one's text, or most of it."""
        blob = self._blob(age, path)
        if blob is None or blob == _EMPTY_BLOB:
            return None
        scores = {each: 1.0 for each, other in added.items() if other == blob}
        if added and not scores and (lines := self._lines(blob)):
            ending = posixpath.splitext(path)[1]
            nearest = sorted(added, key=lambda each: (-_kinship(path, each), not each.endswith(ending)))
            scores = {each: _similarity(lines, self._lines(added[each])) for each in nearest[:_MOST_COMPARED]}
        ranks = {each: (_kinship(path, each), x) for each, x in scores.items() if x >= _LEAST_SIMILARITY}
        best = max(ranks.values(), default=None)
        winners = [each for each, rank in ranks.items() if rank == best]
        return winners[0] if len(winners) == 1 else None

    def _lines(self, blob: bytes) -> Counter[bytes]:
        """A file's lines, or none where a partial clone lacks its text."""
        with suppress(KeyError):
            return Counter(self._raw(blob)[: limits.CONFIG_BYTES].splitlines())
        return Counter()


def _kinship(one: str, other: str) -> int:
    """How many of their last parts two paths share, the endings aside."""
    left, right = (posixpath.splitext(path)[0].split("/")[::-1] for path in (one, other))
    return sum(takewhile(bool, map(str.__eq__, left, right)))


def _similarity(one: Counter[bytes], other: Counter[bytes]) -> float:
    return _size((one & other).elements()) / max(_size(one.elements()), _size(other.elements()))


def _size(lines: Iterable[bytes]) -> int:
    return sum(len(line) + 1 for line in lines)
