"""Lists the files in a host's folder of rules, at any depth and within a bound."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memory_doctor import limits
from memory_doctor.files.disk import Disk

# A list with more than this many files is incomplete.
MOST_RULES = 2000


def files_in_rules(disk: Disk, rules: Path, follows: Callable[[Path], bool]) -> list[Path]:
    """The files under a rules folder, in the file system's own order."""
    entered: set[str] = set()

    def walk(path: Path, level: int) -> Iterator[Path]:
        entry = disk.look(path)
        if not entry.exists or (entry.target and not follows(path)):
            return
        if not entry.is_directory:
            yield path
        elif level < limits.FOLDER_LEVELS and disk.real(path) not in entered and len(entered) < MOST_RULES:
            entered.add(disk.real(path))
            with suppress(OSError):
                for name in disk.listing(path) if disk.may_read(path) else ():
                    yield from walk(path / name, level + 1)

    return list(islice(walk(rules, 0), MOST_RULES + 1))
