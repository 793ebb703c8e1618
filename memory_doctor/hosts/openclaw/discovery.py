"""The agents of an install, and where each keeps its memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Host
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.openclaw import releases
from memory_doctor.hosts.openclaw.config import BadConfig, Config, dict_of, list_of, read_config, text_of
from memory_doctor.hosts.openclaw.container import in_its_container
from memory_doctor.hosts.openclaw.detection import detect_release
from memory_doctor.hosts.openclaw.installs import (
    Install,
    find_installs,
    has_its_layout,
    install_at,
    looks_in,
    recognises,
)
from memory_doctor.hosts.openclaw.releases import OPENCLAW, Product, Release
from memory_doctor.path_map import is_unmapped
from memory_doctor.patterns import lazy_pattern

MAIN = "main"
_NOT_IN_AN_ID = lazy_pattern(r"[^a-z0-9_-]+")


@dataclass(frozen=True)
class ClawAgent(Agent):
    release: Release = releases.CURRENT
    # None for a bare copy of a workspace.
    install: Install | None = None
    host_id: str = MAIN
    # Whether the config names this very folder, as opposed to the host choosing it on the first run.
    configured: bool = False
    # Whether it gets the messages that no binding sends elsewhere.
    is_default: bool = False
    # The user's ~/.agents/skills, if the host reads it.
    personal_skills: Path | None = None

    @property
    def roots(self) -> tuple[Path, ...]:
        return (*super().roots, *filter(None, [self.personal_skills]))


def discover(product: Product, environment: Environment, disk: Disk) -> Iterator[ClawAgent]:
    for install in find_installs(product, environment, disk):
        yield from agents_of(install, environment, disk)


def hooked_in(product: Product, folder: Path, environment: Environment, disk: Disk) -> list[ClawAgent]:
    agents = discover(product, environment, disk)
    return [agent for agent in agents if disk.real(agent.workspace) == disk.real(folder)]


def claims(product: Product, folder: Path, environment: Environment, disk: Disk) -> bool:
    return has_its_layout(folder, disk) and bool(hooked_in(product, folder, environment, disk))


def at_path(
    product: Product, folder: Path, name: str, environment: Environment, disk: Disk
) -> list[ClawAgent]:
    if install := install_at(product, folder, environment, disk):
        agents = agents_of(install, environment, disk)
        return [replace(a, id=f"{name}:{a.host_id}" if len(agents) > 1 else name, name="") for a in agents]
    for parent in folder.parents[:2]:
        install = install_at(product, parent, environment, disk)
        for agent in agents_of(install, environment, disk) if install else ():
            if disk.real(agent.workspace) == disk.real(folder):
                return [replace(agent, id=name, name="", workspace=folder)]
    release = releases.FASED_RELEASE if product is releases.FASED else releases.CURRENT
    return [ClawAgent(name, product.kind, folder, release=release, configured=True)]


def entries_of(config: Config) -> dict[str, dict[str, Any]]:
    """Each agent's own settings, by its id as the host spells it."""
    entries: dict[str, dict[str, Any]] = {}
    for name, entry in _listed(config):
        entries.setdefault(_normal_id(name), dict_of(entry))
    return entries or {MAIN: {}}


def entry_of(config: Config, host_id: str) -> dict[str, Any]:
    return next((dict_of(entry) for name, entry in _listed(config) if _normal_id(name) == host_id), {})


def first_id(config: Config) -> str:
    return next((_normal_id(name) for name, _ in _listed(config)), MAIN)


def _listed(config: Config) -> Iterable[tuple[Any, Any]]:
    listed = ((entry.get("id"), entry) for entry in list_of(config.get("agents", "list")) if dict_of(entry))
    return dict_of(config.get("agents", "entries")).items() or listed


def _normal_id(name: Any) -> str:
    written = getattr(name, "written", None) or text_of(name) or ""
    return _NOT_IN_AN_ID.sub("-", written.lower()).strip("-")[:64] or MAIN


def agents_of(install: Install, environment: Environment, disk: Disk) -> list[ClawAgent]:
    config = _config_or_none(install, environment, disk)
    if not install.paths:
        install = disk.separately(partial(in_its_container, install, config, environment))
        config = _config_or_none(install, environment, disk) if install.paths else config
    config = config or Config()
    release = disk.separately(partial(detect_release, install, config))
    listed = _AgentList(install, config, release, install.environment(environment))
    transcripts = listed.transcripts({*listed.entries, *disk.names_or_none(install.state / "agents")})
    agents: list[ClawAgent] = []
    workspaces: set[Path] = set()
    for host_id, entry in listed.entries.items():
        agent = listed.agent(host_id, entry, transcripts)
        is_shared = agent.workspace in workspaces
        agents.append(replace(agent, partition=agent.partition + host_id) if is_shared else agent)
        workspaces.add(agent.workspace)
    return agents


def _config_or_none(install: Install, environment: Environment, disk: Disk) -> Config | None:
    try:
        return read_config(install, environment, disk)
    except BadConfig:  # the examination reports it
        return None


@dataclass(frozen=True)
class _AgentList:
    install: Install
    config: Config
    release: Release
    environment: Environment

    @cached_property
    def entries(self) -> dict[str, dict[str, Any]]:
        return entries_of(self.config)

    def agent(self, host_id: str, entry: dict[str, Any], transcripts: tuple[Path, ...]) -> ClawAgent:
        install, is_default = self.install, host_id == self._default_id
        shared = self._path(self.config.get("agents", "defaults", "workspace"))
        named = self._path(entry.get("workspace")) or (shared if is_default else None)
        own_default = self._default_workspace() if is_default else install.state / f"workspace-{host_id}"
        # A container may have another folder mounted there.
        own_default = install.paths.outside(own_default)
        nests = shared and self.release is not releases.EARLY
        workspace = named or (install.paths.outside(shared / host_id) if shared and nests else own_default)
        exports = text_of(self.config.get("memory", "qmd", "sessions", "exportDir"))
        prefix = install.product.kind + (f"-{install.profile}" if install.profile else "")
        return ClawAgent(
            id=host_id if prefix == releases.OPENCLAW.kind else f"{prefix}:{host_id}",
            name=self._name(host_id),
            kind=install.product.kind,
            workspace=workspace,
            state_folder=install.state,
            transcripts=(*transcripts, self.environment.expand(exports, workspace))
            if exports
            else transcripts,
            # Other containers may have that path too.
            partition=str(install.state) if is_unmapped(workspace) else "",
            paths=install.paths,
            release=self.release,
            install=install,
            host_id=host_id,
            configured=named is not None,
            is_default=is_default,
            personal_skills=self._personal_skills(),
            former_homes=self._former_homes(host_id, workspace, own_default, shared),
        )

    def transcripts(self, host_ids: set[str]) -> tuple[Path, ...]:
        """The transcript folders of every agent, since a config can point one's search at another's."""
        homes = [self.install.agent_folder(host_id) for host_id in sorted(host_ids)]
        folders = [home / part for home in homes for part in ("sessions", "qmd/sessions")]
        return (*folders, self.install.state / "sessions")

    def _personal_skills(self) -> Path | None:
        install = self.install
        if install.paths:
            return None if is_unmapped(folder := self.environment.expand("~/.agents/skills")) else folder
        is_usual = install.state == install.home / f".{install.product.kind}"
        is_apart = not is_usual and (install.by_path or self.release.skills.keeps_profiles_apart)
        return None if is_apart else install.home / ".agents/skills"

    def _name(self, host_id: str) -> str:
        """The id that the host uses. Every install has a `main`, so that goes by its profile or product."""
        if host_id != MAIN:
            return host_id
        product = self.install.product
        return self.install.profile or (MAIN if product is releases.OPENCLAW else product.kind)

    def _former_homes(
        self, host_id: str, workspace: Path, own_default: Path, shared: Path | None
    ) -> tuple[tuple[Path, str], ...]:
        homes = {own_default: "the default folder"}
        if host_id == MAIN:
            homes[self._default_workspace()] = "the default folder"
        entries = self.entries
        was_default = host_id == (MAIN if MAIN in entries else next(iter(entries)))
        if (
            was_default
            and workspace.name == host_id
            and workspace.parent in (shared, self._default_workspace())
        ):
            homes[workspace.parent] = "the parent workspace"
        return tuple((folder, where) for folder, where in homes.items() if folder != workspace)

    @cached_property
    def _default_id(self) -> str | None:
        entries = self.entries
        marked = [host_id for host_id, entry in entries.items() if entry.get("default") is True]
        if self.release.first_agent_is_default:
            return next(iter(marked or entries))
        if len(marked) == 1 and self.config.get("agents", "ownership") != "explicit":
            return marked[0]
        return next(iter(entries)) if len(entries) == 1 else None

    def _default_workspace(self) -> Path:
        install, product = self.install, self.install.product
        if install.by_path:
            return install.paths.outside(install.state / "workspace")
        if self.release.workspace_follows_state_folder:
            return self.environment.path_in(product.variable("WORKSPACE_DIR")) or install.state / "workspace"
        profile = install.profile or self.environment.variables.get(product.variable("PROFILE"), "").strip()
        suffix = f"-{profile}" if profile and profile.lower() != "default" else ""
        return install.home / f".{product.kind}" / f"workspace{suffix}"

    def _path(self, value: Any) -> Path | None:
        text = text_of(value)
        return self.environment.expand(text, self.install.home) if text else None


def host_for(product: Product, title: str) -> Host:
    return Host(
        product.kind,
        title,
        partial(recognises, product),
        partial(at_path, product),
        partial(discover, product),
        looks_in=partial(looks_in, product),
        hooked_in=partial(hooked_in, product),
        claims=partial(claims, product),
        runs_agents_together=True,
        variable_prefixes=(*(f"{name.upper()}_" for name in product.names), "QMD_"),
    )


HOST = host_for(OPENCLAW, "OpenClaw")
