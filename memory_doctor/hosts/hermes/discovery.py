"""Finds Hermes's profiles, each of which is an agent."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Host, Start
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import chain_to
from memory_doctor.hosts.hermes.entries import DELIMITER, MEMORY_FILES
from memory_doctor.hosts.hermes.releases import release_of
from memory_doctor.markdown.lines import heading_level

KIND = "hermes"
# The project files that no other host reads.
OWN_PROJECT_FILES = (".hermes.md", "HERMES.md")
CLAUDE_FILES = ("CLAUDE.md", "claude.md")
_SIGNS_OF_A_PROJECT = frozenset({*release_of(None).agents_files, *CLAUDE_FILES, ".cursorrules", ".cursor"})
_FOR_OTHER_HOSTS = _SIGNS_OF_A_PROJECT - {"AGENTS.md", "agents.md"}
_OWN_NAME = re.compile(r"(?:MEMORY|USER)\.md(?:\.lock|\.bak\.\d+)?|\..*")


@dataclass(frozen=True)
class Profile(Agent):
    # The project and its parents up to the repository's root, in which Hermes looks for its own file.
    searched: tuple[Path, ...] = ()

    @property
    def roots(self) -> tuple[Path, ...]:
        return (*super().roots, *self.searched[-1:])

    @property
    def start_folder(self) -> Path | None:
        return self.searched[0] if self.searched else None

    @property
    def write_locks(self) -> tuple[Path, ...]:
        return (self.workspace / "MEMORY.md.lock", self.workspace / "USER.md.lock")

    def is_written_for(self, path: Path) -> bool:
        return not (self.is_guest and _FOR_OTHER_HOSTS.intersection(path.parts))

    def is_user_instructions(self, path: Path) -> bool:
        return (path.parent, path.name) == (self.state_folder, "SOUL.md")


def root_of(environment: Environment) -> Path:
    home = environment.path_in("HERMES_HOME") or environment.home / ".hermes"
    return home.parent.parent if home.parent.name == "profiles" else home


def discover(environment: Environment, disk: Disk) -> list[Agent]:
    root = root_of(environment)
    names = dict.fromkeys(["default", *sorted(disk.names_or_none(root / "profiles"))])
    return [profile for name in names if (profile := _named(name, root, disk))]


def starting_in(folder: Path, environment: Environment, disk: Disk) -> Start:
    """The active profile, with this folder as its project, if that is a repository or has instructions."""
    profile = _named(_active_profile(environment, disk), root_of(environment), disk)
    start = _in_project(profile, folder, disk) if profile else Start()
    return start._replace(agents=[replace(each, is_guest=not start.has_run) for each in start.agents])


def hooked_in(folder: Path, environment: Environment, disk: Disk) -> Sequence[Agent]:
    """The profile that runs, which need not be the active one: its plugin names it in HERMES_HOME."""
    root = root_of(environment)
    name = "default" if environment.path_in("HERMES_HOME") == root else _active_profile(environment, disk)
    profile = _named(name, root, disk)
    return (_in_project(profile, folder, disk).agents or [profile]) if profile else []


def _in_project(profile: Profile, folder: Path, disk: Disk) -> Start:
    searched = chain_to(disk, Path(disk.real(folder)))[::-1]
    has_run = any(disk.look(each / name).is_file for each in searched for name in OWN_PROJECT_FILES)
    is_project = disk.look(searched[-1] / ".git").exists or disk.names_or_none(folder) & _SIGNS_OF_A_PROJECT
    agent = replace(profile, project=folder, searched=searched, secondary=True)
    return Start([agent] if has_run or is_project else [], has_run)


def in_repository(folder: Path, environment: Environment, disk: Disk) -> Sequence[Agent]:
    return _in_project(Profile(KIND, KIND, folder, live=False), folder, disk).agents


def recognises(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    if _is_home(folder, disk) or (folder.name == "memories" and _is_home(folder.parent, disk)):
        return True
    texts = [_bytes_of(folder / spec.name, disk) for spec in MEMORY_FILES]
    if "AGENTS.md" not in names and any(DELIMITER.encode() in text for text in texts):
        return True
    has_headings = any(heading_level(text.decode(errors="replace")) for text in texts)
    return "USER.md" in names and all(map(_OWN_NAME.fullmatch, names)) and not has_headings


def at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[Agent]:
    home = folder.parent if folder.name == "memories" else folder
    if disk.look(home / "config.yaml").exists or home.name == ".hermes":
        return [_profile(name, home)]
    has_memory = _is_home(folder, disk) or disk.names_or_none(folder) & {spec.name for spec in MEMORY_FILES}
    if not has_memory and folder.name != "memories" and (alone := in_repository(folder, environment, disk)):
        return [
            replace(each, id=name, secondary=False)
            for each in starting_in(folder, environment, disk).agents or alone
        ]
    return [Profile(name, KIND, folder / "memories" if _is_home(folder, disk) else folder)]


def _profile(agent_id: str, home: Path) -> Profile:
    return Profile(agent_id, KIND, home / "memories", home, transcripts=(home / "sessions",))


def _named(name: str, root: Path, disk: Disk) -> Profile | None:
    home = root if name == "default" else root / "profiles" / name
    return _profile(f"{KIND}:{name}", home) if disk.look(home).is_directory else None


def _active_profile(environment: Environment, disk: Disk) -> str:
    root, home = root_of(environment), environment.path_in("HERMES_HOME")
    if home and home != root:
        return home.name
    chosen = _bytes_of(root / "active_profile", disk).decode(errors="replace").strip().lower()
    return chosen if chosen in disk.names_or_none(root / "profiles") else "default"


def _is_home(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    memories = disk.names_or_none(folder / "memories") & {spec.name for spec in MEMORY_FILES}
    return bool(memories) or {"memories", "config.yaml"} <= names or folder.name == ".hermes"


def _bytes_of(path: Path, disk: Disk) -> bytes:
    with suppress(OSError):
        return disk.read(path).replace(b"\r\n", b"\n")
    return b""


HOST = Host(
    KIND,
    "Hermes",
    recognises,
    at_path,
    discover,
    looks_in=lambda environment: [root_of(environment)],
    starting_in=starting_in,
    hooked_in=hooked_in,
    in_repository=in_repository,
    own_names=OWN_PROJECT_FILES,
    variable_prefixes=("HERMES_",),
)
