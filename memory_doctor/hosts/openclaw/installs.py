"""Finds the state folders of a product."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from memory_doctor.core.memory import is_a_workspace
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.openclaw.releases import OPENCLAW, Product
from memory_doctor.path_map import PathMap

_WORKSPACE_SIGNS = frozenset({"SOUL.md", "IDENTITY.md", "HEARTBEAT.md", "BOOTSTRAP.md"})
_BESIDE_AGENTS_FILE = frozenset({"USER.md", "TOOLS.md"})
_OWN_FOLDERS = frozenset({".openclaw", ".clawhub", ".clawdhub"})
_IMPORTERS = frozenset({"AGENTS.md", "CLAUDE.md"})
_IMPORT = re.compile(rb"@(?:\./)?([A-Z]+\.md)")
_START_BYTES = 65_536


@dataclass(frozen=True)
class Install:
    product: Product
    state: Path
    config: Path
    # What `~` means to the host.
    home: Path
    profile: str | None = None
    # Given by path, perhaps as a copy, so its default workspace is looked for inside it.
    by_path: bool = False
    # The folders of the container that the host runs in, if it does.
    paths: PathMap = field(default_factory=PathMap)

    def environment(self, users: Environment) -> Environment:
        return replace(users, home=self.home).inside(self.paths)

    def agent_folder(self, host_id: str) -> Path:
        return self.state / "agents" / host_id

    def command(self, *words: str) -> tuple[str, ...]:
        """The host's own command line, pointed at this install. In a container it needs no pointing."""
        kind = self.product.kind
        if self.profile:
            return (kind, "--profile", self.profile, *words)
        if self.paths or self.state == self.home / f".{kind}":
            return (kind, *words)
        return ("env", f"{self.product.variable('STATE_DIR')}={self.state}", kind, *words)


def find_installs(product: Product, environment: Environment, disk: Disk) -> Iterator[Install]:
    home = _home(product, environment)
    state = _named_path(product, environment, "STATE_DIR") or _default_state(product, home, disk)
    config = _named_path(product, environment, "CONFIG_PATH") or _config_in(product, state, disk)
    if disk.look(state).is_directory or disk.look(config).exists:
        yield Install(product, state, config, home, _profile_of(product, state, home))
    prefix = f".{product.kind}-"
    for name in disk.separately(
        lambda disk: sorted(n for n in disk.names_or_none(home) if n.startswith(prefix))
    ):
        folder = home / name
        profile = _profile_of(product, folder, home)
        if profile and folder != state and (found := install_at(product, folder, environment, disk)):
            yield replace(found, profile=profile, by_path=False)


def install_at(product: Product, folder: Path, environment: Environment, disk: Disk) -> Install | None:
    config = _config_in(product, folder, disk)
    exists = disk.look(config).exists
    return Install(product, folder, config, _home(product, environment), by_path=True) if exists else None


def recognises(product: Product, folder: Path, disk: Disk) -> bool:
    """A state folder, a workspace in one, or for OpenClaw a bare workspace."""
    if disk.look(_config_in(product, folder, disk)).exists:
        return True
    in_state = folder.name != "memory" and any(
        disk.look(_config_in(product, parent, disk)).exists for parent in folder.parents[:2]
    )
    return in_state or (product is OPENCLAW and _is_a_bare_workspace(folder, disk))


def _is_a_bare_workspace(folder: Path, disk: Disk) -> bool:
    """OpenClaw loads its files by their names, so one that AGENTS.md or CLAUDE.md imports is no sign."""
    names = disk.names_or_none(folder)
    signs = names & (_WORKSPACE_SIGNS | _BESIDE_AGENTS_FILE if "AGENTS.md" in names else _WORKSPACE_SIGNS)
    texts = [disk.start_of(folder / name, _START_BYTES) for name in names & _IMPORTERS if signs]
    imported = {os.fsdecode(name) for text in texts for name in _IMPORT.findall(text)}
    # Many a repository has an AGENTS.md and a MEMORY.md for its coding agents.
    is_a_project = ".git" in names and not names & _OWN_FOLDERS
    return bool(signs - imported) or (has_its_layout(folder, disk) and not is_a_project)


def has_its_layout(folder: Path, disk: Disk) -> bool:
    return "AGENTS.md" in disk.names_or_none(folder) and is_a_workspace(folder, disk)


def looks_in(product: Product, environment: Environment) -> list[Path]:
    return [
        _named_path(product, environment, "STATE_DIR") or _home(product, environment) / f".{product.kind}"
    ]


def _home(product: Product, environment: Environment) -> Path:
    return environment.path_in(product.variable("HOME")) or environment.home


def _named_path(product: Product, environment: Environment, suffix: str) -> Path | None:
    hosts = replace(environment, home=_home(product, environment))
    paths = (hosts.path_in(f"{name.upper()}_{suffix}") for name in product.names[:2])
    return next(filter(None, paths), None)


def _default_state(product: Product, home: Path, disk: Disk) -> Path:
    folders = [home / f".{name}" for name in product.names]
    return next((folder for folder in folders if disk.look(folder).is_directory), folders[0])


def _config_in(product: Product, state: Path, disk: Disk) -> Path:
    files = [state / f"{name}.json" for name in product.names]
    return next((file for file in files if not disk.look(file).is_missing), files[0])


def _profile_of(product: Product, state: Path, home: Path) -> str | None:
    prefix = f".{product.kind}-"
    return state.name.removeprefix(prefix) if state.parent == home and state.name.startswith(prefix) else None
