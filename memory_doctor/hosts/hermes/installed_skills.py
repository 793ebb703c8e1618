"""Tells the skills that Hermes has installed from those that its agent has written or changed.

Hermes records a hash of each installed skill's whole folder, and so the doctor works out the same one.
"""

import hashlib
import os
import re
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document

_NAME = re.compile(rb"""(?m)^name:[ \t]*["']?(.*?)["']?[ \t\r]*$""")
_NAME_WITHIN_BYTES = 4000
# A larger folder counts as changed.
_MOST_FOLDERS, _MOST_BYTES = 500, 32 * 1024 * 1024


class _File(NamedTuple):
    parts: tuple[str, ...]
    size: int
    changed_ns: int


class InstalledSkills:
    """Answers for each SKILL.md in one profile's folder of skills."""

    def __init__(self, disk: Disk, root: Path) -> None:
        self._disk, self._root = disk, root
        self._bundled: dict[Path, bool] = {}

    def is_bundled(self, path: Path) -> bool:
        """Whether it came with Hermes and is unchanged."""
        if path not in self._bundled:
            recorded = self._manifest.get(self._name_of(path)) if self._manifest else None
            # Early releases recorded the name alone.
            self._bundled[path] = recorded is not None and recorded in ("", self._hash(path, "md5", b""))
        return self._bundled[path]

    def is_agents_own(self, path: Path) -> bool:
        is_inside = Path(self._disk.real(path)).is_relative_to(self._disk.real(self._root))
        return is_inside and not self.is_bundled(path) and not self._is_from_the_hub(path)

    def _is_from_the_hub(self, path: Path) -> bool:
        recorded = self._from_the_hub.get(os.path.relpath(path.parent, self._root))
        return recorded is not None and recorded == "sha256:" + self._hash(path, "sha256", b"\0")[:16]

    def _name_of(self, path: Path) -> str:
        named = _NAME.search(self._disk.start_of(path, _NAME_WITHIN_BYTES))
        return named[1].decode(errors="replace") if named else path.parent.name

    @cached_property
    def _manifest(self) -> dict[str, str]:
        with suppress(OSError):
            lines = self._disk.read(self._root / ".bundled_manifest").decode(errors="replace").splitlines()
            return {name.strip(): rest.strip() for name, _, rest in (each.partition(":") for each in lines)}
        return {}

    @cached_property
    def _from_the_hub(self) -> dict[str, object]:
        """The recorded hash for each folder."""
        with suppress(Malformed, OSError):
            installed = dig(read_document(self._disk, self._root / ".hub/lock.json", parse_json), "installed")
            entries = installed.values() if isinstance(installed, dict) else ()
            return {str(dig(each, "install_path")): dig(each, "content_hash") for each in entries}
        return {}

    def _hash(self, skill: Path, algorithm: str, after_name: bytes) -> str:
        """The hash of the names and bytes in a skill's folder. It is empty if those cannot all be read."""
        disk, folder = self._disk, self._disk.real(skill.parent)

        def compute() -> str:
            digest = hashlib.new(algorithm, usedforsecurity=False)
            for file in files:
                name = "/".join(file.parts)
                digest.update(os.fsencode(name) + after_name)
                digest.update(disk.read_listed(f"{folder}/{name}", file.size))
            return digest.hexdigest()

        with suppress(OSError):
            # As a survey, so that the hook need not look at each of these files again.
            files = disk.survey(_files_below, folder) if disk.may_read(folder) else ()
            if files and sum(each.size for each in files) <= _MOST_BYTES:
                return disk.reuse((InstalledSkills, folder, algorithm), files, compute)
        return ""


def _files_below(root: str) -> tuple[_File, ...]:
    """In Hermes's order. What Python leaves behind when it runs a skill's script is no change."""
    files = []
    for folder, inner, names in islice(os.walk(root), _MOST_FOLDERS):
        inner[:] = [each for each in inner if each != "__pycache__"]
        parts = Path(folder).relative_to(root).parts
        for name in names:
            status = os.lstat(f"{folder}/{name}")
            files.append(_File((*parts, name), status.st_size, status.st_ctime_ns))
    return tuple(sorted(files))
