"""Finds the agents under the host's config folder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from memory_doctor.core.agent import Agent
from memory_doctor.environment import Environment
from memory_doctor.examine.steps import Skipped
from memory_doctor.hosts.claude_code.keys import ProjectFinder, dashed
from memory_doctor.hosts.claude_code.settings import effective, project_settings, user_settings
from memory_doctor.scan.disk import Disk

KIND = "claude-code"
SUBAGENT_FOLDERS = {"agent-memory": "", "agent-memory-local": "local:"}


@dataclass(frozen=True)
class ClaudeAgent(Agent):
    """`settings` is a folder of settings with no memory in it: the user's, or a project's given by path."""

    role: Literal["memory", "subagent", "settings", "plugin"] = "memory"
    project_gone: bool = False
    # The folder that the conversation starts in, where that is a subfolder or a worktree of the project.
    start: Path | None = None

    @property
    def settings_files(self) -> list[Path]:
        user = [user_settings(self.state_folder)] if self.state_folder else []
        return list(dict.fromkeys([*user, *(project_settings(self.project) if self.project else ())]))

    def known_project(self) -> Path:
        """The project's folder. Where that is not known, the step that asks is skipped."""
        if self.project is None or not self.live:
            raise Skipped("the project's folder is not known")
        return self.project


def config_folder(environment: Environment) -> Path:
    return environment.path_in("CLAUDE_CONFIG_DIR") or environment.home / ".claude"


def discover(environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    return agents_in(config_folder(environment), KIND, environment, disk)


def agents_in(config: Path, prefix: str, environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    if not disk.look(config).is_directory:
        return []
    user = ClaudeAgent(
        f"{prefix}:user",
        KIND,
        config,
        config,
        transcripts=(config / "projects",),
        role="settings",
        live=False,
    )
    agents = [user, *_subagents(replace(user, id=f"{prefix}:agent"), config / "agent-memory", "", disk)]
    projects = Projects(config, environment, disk)
    for key in projects.keys:
        agent = projects.agent(key, f"{prefix}:{key}")
        if agent.project or disk.look(config / "projects" / key / "memory").exists:
            agents.append(agent)
        if agent.project and agent.live and agent.project / ".claude" != config:
            for folder, label in SUBAGENT_FOLDERS.items():
                owner = replace(agent, id=f"{prefix}:agent:{key}")
                agents += _subagents(owner, agent.project / ".claude" / folder, label, disk)
    custom = _custom_folder(user, environment, disk)
    if custom and all(agent.workspace != custom for agent in agents):
        agents.append(replace(user, id=f"{prefix}:user:memory", workspace=custom, role="memory", live=True))
    return agents


class Projects:
    def __init__(self, config: Path, environment: Environment, disk: Disk) -> None:
        self._config, self._environment, self._disk = config, environment, disk
        self._folder = config / "projects"
        self._finder = ProjectFinder(disk)
        self.keys = [key for key in sorted(disk.names_or_none(self._folder)) if self._is_project(key)]
        # Older releases kept dots and underscores in a key.
        self._older = [key for key in self.keys if key != dashed(key) and key.startswith("-")]

    def agent(self, key: str, agent_id: str) -> ClaudeAgent:
        project, gone = self._finder.find(key)
        superseded = key in self._older and dashed(key) in self.keys
        default = self._folder / key / "memory"
        agent = ClaudeAgent(
            agent_id,
            KIND,
            default,
            self._config,
            project,
            transcripts=(self._folder,),
            live=not superseded and not gone,
            project_gone=gone and not superseded,
        )
        older = [self._folder / old / "memory" for old in self._older if dashed(old) == key]
        homes = [(folder, "an older spelling of this project's key") for folder in older]
        custom = None if superseded else _custom_folder(agent, self._environment, self._disk)
        if custom and custom != default:
            # Projects may share one custom folder, and each still has settings and hooks of its own.
            agent = replace(agent, workspace=custom, partition=key)
            homes.insert(0, (default, "the default folder"))
        return replace(agent, former_homes=tuple(homes))

    def _is_project(self, key: str) -> bool:
        return self._disk.look(self._folder / key).is_directory


def _custom_folder(agent: ClaudeAgent, environment: Environment, disk: Disk) -> Path | None:
    value, _ = effective(disk, agent.settings_files, "autoMemoryDirectory")
    usable = isinstance(value, str) and value.startswith(("/", "~/")) and value.strip("~/.")
    return environment.expand(value) if usable else None


def _subagents(owner: ClaudeAgent, folder: Path, label: str, disk: Disk) -> Iterator[ClaudeAgent]:
    for name in sorted(disk.names_or_none(folder)):
        if disk.look(folder / name).is_directory:
            yield replace(
                owner,
                id=f"{owner.id}:{label}{name}",
                workspace=folder / name,
                role="subagent",
                live=True,
                partition="",
                former_homes=(),
            )
