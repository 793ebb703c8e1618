"""The one way that discovery and diagnosis touch the file system.

A `Disk` asks each question once and remembers the answer. A later `Disk` can put the same questions
again: if every answer is the same, whatever was concluded from them still holds.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from memory_doctor import limits
from memory_doctor.files.entry import Entry, require_downloaded
from memory_doctor.files.fence import Fence
from memory_doctor.files.questions import Stat, ask, comparable
from memory_doctor.path_map import is_unmapped

T = TypeVar("T")
AnyPath = Path | str
# A kind of question, as `questions.ask` takes it. A question is that with a path.
Kind = str | Callable[[str], object]
Question = tuple[Kind, str]

# A second write within one tick of the file system's clock leaves the timestamp as it was.
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000
# A read that fails with one of these fails again for as long as the file's stat is the same.
LASTING_ERRNOS = (errno.EFBIG, errno.EACCES)
_collectors: list[list["Disk"]] = []


class OffLimits(PermissionError):
    """The file is another agent's, a transcript, or the doctor's own."""

    def __init__(self) -> None:
        super().__init__(errno.EPERM, "not this agent's to read")


class Disk:
    """Looks at and reads files, and remembers the answers.

    Failures are `OSError`s: EFBIG past a size limit, EINVAL for anything but a regular file.
    """

    def __init__(self, fence: Fence | None = None, earlier: "Disk | None" = None) -> None:
        self.fence = fence or Fence()
        self._started_ns = time.time_ns()
        self._answers: dict[Question, Any] = {}
        self._rechecked: dict[Question, Any] = {}
        self._derived: dict[Hashable, Any] = {}
        self._inherited = earlier._derived if earlier else {}
        self._cacheable = True
        self._refused_reads: list[str] = []
        for made in _collectors:
            made.append(self)

    def look(self, path: AnyPath) -> Entry:
        """Say what has this name. It never raises, and opens nothing."""
        own, named = self._ask("lstat", path), path if isinstance(path, Path) else Path(path)
        if isinstance(own, int):
            return Entry(named, errno=own)
        target = self._ask("stat", path) if stat.S_ISLNK(own.mode) else own
        return Entry(named, own, errno=target) if isinstance(target, int) else Entry(named, own, target)

    def timed(self, path: AnyPath) -> Stat | None:
        """What a name leads to, for a conclusion that rests on a folder's times. See `renew`."""
        found = self._ask("timed", path)
        return None if isinstance(found, int) else found

    def look_exactly(self, folder: Path, name: str) -> Entry:
        """Like `look`, but a name in another letter case is missing, also where the disk ignores case."""
        names = self._names_or_errno(folder)
        if not isinstance(names, int) and name not in names:
            return Entry(folder / name, errno=errno.ENOENT)
        return self.look(folder / name)

    def names(self, folder: AnyPath) -> frozenset[str]:
        return _or_raise(self._names_or_errno(folder))

    def names_or_none(self, folder: AnyPath) -> frozenset[str]:
        """The names in a folder, or none if it cannot be listed."""
        names = self._names_or_errno(folder)
        return frozenset() if isinstance(names, int) else names

    def listing(self, folder: AnyPath) -> dict[str, Stat]:
        """Names with their own stat, links not followed. Stops one past the limit on files."""
        return cast("dict[str, Stat]", _or_raise(self._ask("listing", folder)))

    def survey(self, walk: Callable[[str], T], folder: AnyPath) -> T:
        """`walk(folder)`, as one question. It is too slow for the hook, so `answers` leaves it out."""
        return cast(T, _or_raise(self._ask(walk, folder)))

    def watch(self, folder: AnyPath) -> None:
        """Have a new Markdown file or subfolder here count as a change, for one who repeats no survey."""
        self._ask("outline", folder)

    def can_see(self, path: AnyPath) -> bool:
        """Whether it would show a file at this path. If not, its being missing says nothing."""
        return not is_unmapped(path)

    def real(self, path: AnyPath) -> str:
        """A plain path with no link on it is its own real path. Paths share the looks at their parents."""
        step = text = os.fspath(path)
        is_plain = text.startswith("/") and "//" not in text and text == os.path.normpath(text)
        while is_plain and step:
            is_plain, step = not self._ask("link", step), step.rpartition("/")[0]
        return text if is_plain else cast(str, self._ask("real", path))

    def denial(self, path: AnyPath) -> int:
        """The errno that opening this file or folder would give, or 0."""
        return cast(int, self._ask("denial", path))

    def refused(self) -> list[str]:
        """The paths so far that the system itself has kept from this program, with EPERM."""
        asked = self._answers.items()
        failed = (path for (kind, path), answer in asked if answer == errno.EPERM and kind != "link")
        return [*failed, *self._refused_reads]

    def may_read(self, path: AnyPath) -> bool:
        return self.fence.allows(self.real(path))

    @contextmanager
    def open(self, path: AnyPath, *, follow: bool = False) -> Iterator[BinaryIO]:
        """A regular file, to stream."""
        real = self._admit(path, follow)
        try:
            with os.fdopen(_open_regular(real), "rb") as stream:
                yield stream
        except OSError as error:
            self._note_failure(error, real)
            raise

    def read(self, path: AnyPath, *, limit: int = limits.CONFIG_BYTES, follow: bool = False) -> bytes:
        return self.read_listed(self._admit(path, follow), limit)

    def start_of(self, path: AnyPath, size: int, *, follow: bool = False) -> bytes:
        """The first bytes of a file, or none if it cannot be read."""
        with suppress(OSError), self.open(path, follow=follow) as stream:
            return stream.read(size)
        return b""

    def read_listed(self, real: str, limit: int) -> bytes:
        """Read a file that a listing of an allowed folder has shown to be regular."""
        try:
            return _drain(_open_regular(real), limit)
        except OSError as error:
            self._note_failure(error, real)
            raise

    def separately(self, compute: Callable[["Disk"], T]) -> T:
        """`compute(disk)`, marked as a result that changes less often than the files that it rests on.

        A `CachedResult` works it out again by itself. Whatever `compute` learns through the disk that it is
        given must therefore reach the caller only in its result.
        """
        return compute(self)

    def derive(self, key: Hashable, sources: Sequence[AnyPath], compute: Callable[[], T]) -> T:
        """`compute()`, or its earlier result while none of the source files has changed.

        The result may depend on nothing but the key and those files.
        """
        stats = [self.look(source).target for source in sources]
        kept = self.recall(key)
        value = kept[1] if kept and kept[0] == stats else compute()
        if all(self.has_settled(each) for each in stats if each):
            self.keep(key, (stats, value))
        return cast(T, value)

    def reuse(self, key: Hashable, inputs: object, compute: Callable[[], T]) -> T:
        """`compute()`, or its earlier result for equal inputs. It may depend on nothing else."""
        kept = self.recall(key)
        value = kept[1] if kept and kept[0] == inputs else compute()
        self.keep(key, (inputs, value))
        return cast(T, value)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`. A disk that serves several agents at one moment gives them all the same."""
        return make()

    def recall(self, key: Hashable) -> Any:
        """What this disk or the one before it kept. The caller checks that it still holds."""
        return self._derived.get(key) or self._inherited.get(key)

    def keep(self, key: Hashable, value: object) -> None:
        self._derived[key] = value

    def inherit(self, key: Hashable, value: object) -> None:
        """Take this as kept by a disk before this one, such as one in another process."""
        self._inherited = {**self._inherited, key: value}

    def inherited(self, key: Hashable) -> Any:
        """What the disk before this one kept, until `finish`."""
        return self._inherited.get(key)

    def kept(self, key: Hashable) -> Any:
        """What this disk itself has kept."""
        return self._derived.get(key)

    def has_settled(self, file: Stat) -> bool:
        """Whether any further write would show in the file's stat. If not, nothing is reused."""
        tick = _FINE_TICK_NS if file.ctime_ns % 10_000_000 else _COARSE_TICK_NS
        if file.ctime_ns + tick < self._started_ns:
            return True
        self._cacheable = False
        return False

    def mark_uncacheable(self) -> None:
        """Record that a conclusion rests on something that no stat shows, such as a program's answer."""
        self._cacheable = False

    @property
    def is_cacheable(self) -> bool:
        """Whether the same answers would lead to the same conclusions."""
        return self._cacheable

    def answers(self) -> Iterator[tuple[str, str, object]]:
        """Each question's kind and path, with its answer, for another process to ask again."""
        asked = self._answers.items()
        return ((kind, path, answer) for (kind, path), answer in asked if isinstance(kind, str))

    def agrees_with(self, earlier: "Disk") -> bool:
        """Ask an earlier disk's questions again, and say whether every answer is the same."""
        if not earlier._cacheable:
            return False
        for question, answer in list(earlier._answers.items()):
            self._rechecked[question] = ask(*question)
            if self._rechecked[question] != answer:
                return False
        return True

    def renew(self) -> set[Question]:
        """Ask every question again, keep the new answers, and return the questions whose answer differs.

        A look at a folder does not count as different for its times, size or number of links.
        """
        changed = set()
        for question, before in self._answers.items():
            if (now := ask(*question)) != before:
                self._answers[question] = now
                if question[0] not in ("lstat", "stat") or comparable(now) != comparable(before):
                    changed.add(question)
        return changed

    def finish(self) -> None:
        """Let go of whatever the disk before this one kept and this one had no use for."""
        self._inherited = {}
        self._rechecked = {}

    def _share(self, other: "Disk") -> None:
        """Begin now, with the other disk's fence, and add to its answers and results."""
        self.fence, self._started_ns, self._cacheable = other.fence, time.time_ns(), True
        self._answers, self._rechecked = other._answers, other._rechecked
        self._derived, self._inherited = other._derived, other._inherited
        self._refused_reads = other._refused_reads

    def _ask(self, kind: Kind, path: AnyPath) -> Any:
        question = (kind, os.fspath(path))
        if question not in self._answers:
            known = question in self._rechecked
            self._answers[question] = self._rechecked[question] if known else ask(*question)
        return self._answers[question]

    def _names_or_errno(self, folder: AnyPath) -> frozenset[str] | int:
        return cast("frozenset[str] | int", self._ask("names", folder))

    def _note_failure(self, error: OSError, real: str) -> None:
        """Have the next diagnosis try again after a fault that may pass, such as a drive that is away."""
        if error.errno not in LASTING_ERRNOS:
            self.mark_uncacheable()
        if error.errno == errno.EPERM and not isinstance(error, OffLimits):
            self._refused_reads.append(real)

    def _admit(self, path: AnyPath, follow: bool) -> str:
        """Return the real path of a regular file that may be read, or raise why it may not."""
        entry = self.look(path)
        if entry.is_link and not follow:
            raise os_error(errno.ELOOP)
        if entry.target is None:
            raise os_error(entry.errno)
        if not entry.is_file:
            raise os_error(errno.EISDIR if entry.is_directory else errno.EINVAL)
        if not self.may_read(path):
            raise OffLimits
        self.has_settled(entry.target)
        return self.real(path)


@contextmanager
def disks_made() -> Iterator[list[Disk]]:
    """Collect every `Disk` that any thread of this process makes meanwhile."""
    made: list[Disk] = []
    _collectors.append(made)
    try:
        yield made
    finally:
        _collectors.pop()


def os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _open_regular(real: str) -> int:
    require_downloaded(real)
    # The flags cover a name swapped for a link or a FIFO since it was looked at.
    return os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_CLOEXEC)


def _drain(descriptor: int, limit: int) -> bytes:
    try:
        opened = os.fstat(descriptor)
        if not stat.S_ISREG(opened.st_mode):
            raise os_error(errno.EINVAL)
        if opened.st_size > limit:
            raise os_error(errno.EFBIG)
        data = os.read(descriptor, opened.st_size + 1)
        while len(data) != opened.st_size and (more := os.read(descriptor, limit + 1 - len(data))):
            data += more
        if len(data) > limit:
            raise os_error(errno.EFBIG)
        return data
    finally:
        os.close(descriptor)


def _or_raise(answer: T | int) -> T:
    if isinstance(answer, int):
        raise os_error(answer)
    return answer
