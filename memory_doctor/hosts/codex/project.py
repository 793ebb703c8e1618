"""Which folders make up the project around a start folder, and how far Codex trusts them."""

from dataclasses import dataclass
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.files.git import chain_to, checkout_of, worktree_record
from memory_doctor.hosts.codex.config import Config


@dataclass(frozen=True)
class Project:
    # From the project's root down to the folder in which Codex starts.
    chain: tuple[Path, ...]
    # The main checkout of the git repository, whose trust also covers its subfolders and work trees.
    repository: Path | None
    is_work_tree: bool = False
    # True where there is no user to ask, as in the check of a repository.
    is_taken_as_trusted: bool = False

    def listed_as(self, config: Config) -> Path | None:
        """The folder whose entry under `[projects]` applies to a conversation that starts here."""
        return next((f for f in (self.chain[-1], self.repository) if f and str(f) in config.projects), None)

    def is_untrusted(self, config: Config) -> bool:
        return _trust_level(config, self.listed_as(config)) == "untrusted"

    def trusts_settings_in(self, folder: Path, config: Config) -> bool:
        """Whether Codex uses the `.codex` folder inside this folder of the chain."""
        levels = (_trust_level(config, each) for each in (folder, self.chain[0], self.repository))
        return self.is_taken_as_trusted or next(filter(None, levels), None) == "trusted"


def project_around(start: Path, config: Config, disk: Disk) -> Project:
    """The project of a start folder, which is given as a real path."""
    chain, tree = chain_to(disk, start, config.root_markers), checkout_of(disk, start)
    # To Codex, a .git folder without a HEAD is no repository.
    while tree and disk.look(tree / ".git").is_directory and not disk.look(tree / ".git/HEAD").exists:
        tree = checkout_of(disk, tree.parent) if tree.parents else None
    if tree is None or disk.look(tree / ".git").is_directory:
        return Project(chain, tree)
    record = worktree_record(disk, tree)
    return Project(chain, record.parent.parent.parent if record else None, is_work_tree=record is not None)


def _trust_level(config: Config, folder: Path | None) -> str | None:
    return config.projects.get(str(folder), {}).get("trust_level") if folder else None
