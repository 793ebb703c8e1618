"""Keeps a result that rests on many files, and works out again only the parts whose files have changed.

The parts are those that the computation marks with `Disk.separately`. A part that comes out as before leaves
the rest standing, so a new transcript costs one look at its own project.
"""

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from memory_doctor.files.disk import AnyPath, Disk, Kind, Question
from memory_doctor.files.fence import Fence

T = TypeVar("T")
_FAILED = object()


class CachedResult(Generic[T]):
    """The result of `compute` for the files as they are now. It is not for several threads at once.

    `compute` must take a folder's times from `Disk.timed`, because those that `look` gives are not watched.
    """

    def __init__(self, compute: Callable[[Disk], T]) -> None:
        self._compute = compute
        self._last: tuple[Disk, _Whole, T] | None = None

    def result(self, fence: Fence) -> T:
        """Return the result. While it stays equal, it is the same object."""
        last = self._last
        if last and last[1].holds(last[0].renew()):
            return last[2]
        self._last = None  # its answers are renewed, so it must not outlive a failure below
        shared = Disk(fence, last[0] if last else None)
        whole = _Whole(shared, self._compute)
        result: T = whole.work_out()
        self._last = shared, whole, last[2] if last and last[2] == result else result
        return self._last[2]


class _Part(Disk):
    """A view of a disk, which notes the questions that one computation asks through it."""

    def __init__(self, shared: Disk, compute: Callable[[Disk], Any]) -> None:
        self._shared, self._compute = shared, compute
        self._result: Any = _FAILED

    def work_out(self) -> Any:
        self._share(self._shared)
        self._asked: set[Question] = set()
        self._result = _FAILED
        self._result = self._compute(self)
        if not self.is_cacheable:
            self._shared.mark_uncacheable()
        return self._result

    def holds(self, changed: set[Question]) -> bool:
        return self.is_cacheable and changed.isdisjoint(self._asked)

    def comes_out_the_same(self) -> bool:
        before = self._result
        try:
            return bool(self.work_out() == before)
        except Exception:  # whatever asked for this part meets the error again, and deals with it
            return False

    def _ask(self, kind: Kind, path: AnyPath) -> Any:
        self._asked.add((kind, os.fspath(path)))
        return super()._ask(kind, path)


class _Whole(_Part):
    """The view for the whole computation, which alone has parts."""

    def __init__(self, shared: Disk, compute: Callable[[Disk], Any]) -> None:
        super().__init__(shared, compute)
        self._parts: list[_Part] = []

    def separately(self, compute: Callable[[Disk], T]) -> T:
        self._parts.append(part := _Part(self._shared, compute))
        result: T = part.work_out()
        return result

    def holds(self, changed: set[Question]) -> bool:
        """Whether the result stands. The parts come last, as they may use what the whole knows."""
        parts = (part.holds(changed) or part.comes_out_the_same() for part in tuple(self._parts))
        return super().holds(changed) and all(parts)
