"""Which folders make up the project around a start folder, and how far Codex trusts them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.hosts.codex.config import Config


@dataclass(frozen=True)
class Project:
    # From the project's root down to the folder in which Codex starts.
    chain: tuple[Path, ...]
    # The main checkout of the git repository, whose trust also covers its subfolders and work trees.
    repository: Path | None
    is_work_tree: bool = False

    def listed_as(self, config: Config) -> Path | None:
        """The folder whose entry under `[projects]` applies to a conversation that starts here."""
        return next((f for f in (self.chain[-1], self.repository) if f and str(f) in config.projects), None)

    def is_untrusted(self, config: Config) -> bool:
        return _trust_level(config, self.listed_as(config)) == "untrusted"

    def trusts_settings_in(self, folder: Path, config: Config) -> bool:
        """Whether Codex uses the `.codex` folder inside this folder of the chain."""
        levels = (_trust_level(config, each) for each in (folder, self.chain[0], self.repository))
        return next(filter(None, levels), None) == "trusted"


def project_around(start: Path, config: Config, disk: Disk) -> Project:
    """The project of a start folder, which is given as a real path."""
    upwards = [start, *start.parents]
    marked = (at for at, folder in enumerate(upwards) if _has_marker(folder, config, disk))
    chain = tuple(reversed(upwards[: next(marked, 0) + 1]))
    for folder in upwards:
        git = disk.look(folder / ".git")
        if git.is_file:
            main = _main_checkout(git.path, disk)
            return Project(chain, main, is_work_tree=main is not None)
        if git.is_directory and disk.look(git.path / "HEAD").exists:
            return Project(chain, folder)
    return Project(chain, None)


def _has_marker(folder: Path, config: Config, disk: Disk) -> bool:
    return any(disk.look(folder / marker).target for marker in config.root_markers)


def _trust_level(config: Config, folder: Path | None) -> str | None:
    return config.projects.get(str(folder), {}).get("trust_level") if folder else None


def _main_checkout(pointer: Path, disk: Disk) -> Path | None:
    """The checkout to which a work tree's `.git` file leads. A submodule's leads to none."""
    with suppress(OSError):
        target = os.fsdecode(disk.read(pointer, limit=4096)).removeprefix("gitdir:").strip()
        administered = Path(disk.real(pointer.parent / target))
        if administered.parent.name == "worktrees":
            return administered.parent.parent.parent
    return None
