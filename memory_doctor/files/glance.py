"""A disk for searching, whose questions no later run asks again."""

from collections.abc import Iterator

from memory_doctor.files.disk import Disk


class Glance(Disk):
    """Looks behind the same fence as another disk. The caller puts to that one what its result rests on."""

    def __init__(self, beside: Disk) -> None:
        super().__init__(beside.fence)

    def answers(self) -> Iterator[tuple[str, str, object]]:
        return iter(())

    @property
    def is_cacheable(self) -> bool:
        return True
