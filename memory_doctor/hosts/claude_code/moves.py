"""Pairs the memories of projects that have gone with the folders that they may have become.

Each project is weighed against a few memories only, so the cost grows in step with the number of projects.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.files.git import project_of
from memory_doctor.hosts.claude_code.key_folders import KeyFolders
from memory_doctor.hosts.claude_code.keys import dashed
from memory_doctor.hosts.claude_code.move_signs import SLACK_NS, MemoryFolder, weight_of_signs

_MOST_WEIGHED = 5


class Origin(NamedTuple):
    """A memory whose project may have become some folder. `weight` is above 0 if the signs say so."""

    key: str
    is_near: bool
    weight: int


class Moves:
    """Weighs the signs of moves among the keys of one config folder, and remembers what it has found."""

    def __init__(self, keys: KeyFolders) -> None:
        self._keys = keys
        self._memory = cache(lambda key: MemoryFolder(keys, key, keys.disk))
        # The memories and folders in use change all day, so what rests on them is worked out separately.
        self._separately = keys.disk.separately
        self._weighed = cache(lambda project: self._separately(partial(self._weigh, project)))
        self._first_used = cache(
            lambda key: self._separately(lambda disk: MemoryFolder(keys, key, disk).first_used)
        )
        self._gone_from = cache(self._find_gone_from)
        self._gone_named = cache(self._find_gone_named)
        self._used_in = cache(self._find_used_in)
        self._used_named = cache(self._find_used_named)
        self._claims_on = cache(self._find_claims_on)

    def origins_of(self, project: Path) -> tuple[str | None, list[Origin]]:
        """The key that the signs pair with this project and no other, or else the memories it may have."""
        origins = self._weighed(project)
        if best := _heaviest({origin.key: origin.weight for origin in origins}):
            weight = next(origin.weight for origin in origins if origin.key == best)
            if _heaviest(self._claims_on(best) | {str(project): weight}) == str(project):
                return best, []
        if not origins or self._separately(
            lambda disk: bool(MemoryFolder(self._keys, self._keys.key_of(project), disk).notes)
        ):
            return None, []
        return None, [each for each in origins if not self._is_anothers(each.key, project)]

    def gone_with_notes(self) -> list[str]:
        return [memory.key for memory in self._all_gone]

    def _is_anothers(self, key: str, project: Path) -> bool:
        return _heaviest(self._claims_on(key)) not in (None, str(project))

    def _weigh(self, project: Path, disk: Disk) -> list[Origin]:
        new = MemoryFolder(self._keys, self._keys.key_of(project), disk)
        near = [*_last_before(self._gone_from(project.parent), new)]
        near += _last_before(self._gone_named(dashed(project.name)), new)
        # Only for a memory that stands empty is it worth tracing every key.
        stands_empty = disk.look(self._keys.memory(new.key)).exists and not new.notes
        origins = {}
        for old in dict.fromkeys([*near, *(_last_before(self._all_gone, new) if stands_empty else ())]):
            if (weight := weight_of_signs(old, new, project)) is not None:
                # Under another name in another place, one sign is not enough.
                origins[old.key] = Origin(old.key, old in near, weight if old in near or weight > 1 else 0)
        return list(origins.values())

    def _find_claims_on(self, key: str) -> dict[str, int]:
        """The weight of each project's claim, among those beside the old one or of its name."""
        old, claims = self._memory(key), {}
        for new in self._first_after(old):
            project = self._keys.find(new).project
            if project and project_of(self._keys.disk, project) == project:
                claims[str(project)] = self._separately(partial(self._claim, old, new, project))
        return claims

    def _claim(self, old: MemoryFolder, key: str, project: Path, disk: Disk) -> int:
        return weight_of_signs(old, MemoryFolder(self._keys, key, disk), project) or 0

    def _first_after(self, old: MemoryFolder) -> list[str]:
        """The keys of the nearby memories that came into use soonest after this one's last note."""
        remains = self._keys.find(old.key).remains
        groups = [self._used_in(folder) for folder, _ in remains[-2:]]
        groups += [self._used_named(rest) for _, rest in remains[-2:]]
        found: list[str] = []
        for group in groups:
            first = bisect_right(group, float(old.last_saved - SLACK_NS), key=self._first_used)
            found += group[first : first + 4 * _MOST_WEIGHED]
        return found

    def _find_used_in(self, folder: str) -> list[str]:
        return self._in_order_of_use(filter(self._keys.exists, self._keys.keys_below(Path(folder))))

    def _find_used_named(self, name: str) -> list[str]:
        return self._in_order_of_use(self._keys.ending_with(f"-{name}"))

    def _in_order_of_use(self, keys: Iterable[str]) -> list[str]:
        return sorted(sorted(keys), key=self._first_used)

    def _find_gone_from(self, parent: Path) -> list[MemoryFolder]:
        present = self._keys.keys_below(parent)
        below = self._keys.starting_with(f"{dashed(str(self._keys.paths.inside(parent)).rstrip('/'))}-")
        gone = self._gone(key for key in below if key not in present)
        return [old for old in gone if str(parent) in dict(self._keys.find(old.key).remains[-2:])]

    def _find_gone_named(self, name: str) -> list[MemoryFolder]:
        return self._gone(self._keys.ending_with(f"-{name}"))

    @cached_property
    def _all_gone(self) -> list[MemoryFolder]:
        return self._gone(self._keys.keys)

    def _gone(self, keys: Iterable[str]) -> list[MemoryFolder]:
        """The memories that hold notes and whose project has gone, in the order of their last note."""
        memories = (self._memory(key) for key in keys if self._keys.find(key).gone)
        return sorted((memory for memory in memories if memory.notes), key=lambda memory: memory.last_saved)


def _last_before(gone: Sequence[MemoryFolder], new: MemoryFolder) -> Sequence[MemoryFolder]:
    """The memories whose last note came most shortly before the new one was first used."""
    end = bisect_right(gone, new.first_used + SLACK_NS, key=lambda old: old.last_saved) if gone else 0
    return gone[max(0, end - _MOST_WEIGHED) : end]


def _heaviest(weights: dict[str, int]) -> str | None:
    """The one that outweighs all the others, if any does."""
    most = max(weights.values(), default=0)
    best = [name for name, weight in weights.items() if weight == most]
    return best[0] if most and len(best) == 1 else None
