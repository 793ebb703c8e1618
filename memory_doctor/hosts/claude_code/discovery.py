"""Finds Claude Code's agents: in a folder given by path, in a config folder, or for one conversation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Host, Start
from memory_doctor.core.memory import ROOT_NAMES, is_a_workspace
from memory_doctor.core.project import has_nested
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import chain_to, checkout_of
from memory_doctor.hosts.claude_code.agents import KIND, SUBAGENT_FOLDERS, ClaudeAgent, config_folder
from memory_doctor.hosts.claude_code.keys import key_of
from memory_doctor.hosts.claude_code.projects import Projects, custom_folder, name_of
from memory_doctor.hosts.claude_code.settings import managed_settings
from memory_doctor.patterns import lazy_pattern

_SAMPLED_FILES = 10
_SAMPLED_BYTES = 4096
_TOPIC_NAME = lazy_pattern(r"(?:user|feedback|project|reference)[_-].+\.md")
_TOPIC_HEADER = lazy_pattern(
    rb"(?:\xef\xbb\xbf)?---[ \r]*\n(?:.*\n){0,20}?(?:name|description) *:", re.IGNORECASE
)
_INDEX_ROW = lazy_pattern(rb"^(?:\xef\xbb\xbf)?[-*] \[[^\n]{1,300}?\]\((?:\./)?[^/\n()]+\.md\)", re.MULTILINE)

_USERS_SUBAGENTS = "agent-memory"
_CHOSEN_KEY = re.compile(r"[A-Za-z0-9_-]{1,64}")
_INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def recognises(folder: Path, disk: Disk) -> bool:
    tests = (_is_plugin, _is_config, _is_project_memory, _is_key_folder, _holds_topic_files, _is_project)
    return folder.parent.name in SUBAGENT_FOLDERS or any(test(folder, disk) for test in tests)


def at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    if _is_plugin(folder, disk):
        return [ClaudeAgent(name, KIND, folder, role="plugin")]
    if folder.name == ".claude" and not _is_config(folder, disk):
        return [ClaudeAgent(name, KIND, folder, project=folder.parent, role="settings")]
    if _is_config(folder, disk):
        return agents_in(folder, name, environment, disk)
    memory = folder / "memory" if _is_key_folder(folder, disk) else folder
    if _is_project_memory(memory, disk):
        agent = replace(
            Projects(memory.parents[2], KIND, environment, disk).under_key(memory.parent.name), id=name
        )
        moved = agent.workspace != memory
        return [replace(agent, workspace=memory, partition="", former_homes=()) if moved else agent]
    if _is_project(folder, disk) or _is_code_in_a_checkout(folder, disk):
        return [ClaudeAgent(name, KIND, folder, project=folder, role="settings")]
    return [
        ClaudeAgent(
            name, KIND, folder, role="subagent" if folder.parent.name in SUBAGENT_FOLDERS else "memory"
        )
    ]


def _is_plugin(folder: Path, disk: Disk) -> bool:
    signs = (".claude-plugin/plugin.json", "hooks/hooks.json")
    return folder.name != ".claude" and any(disk.look(folder / sign).exists for sign in signs)


def _is_config(folder: Path, disk: Disk) -> bool:
    keys = disk.names_or_none(folder / "projects")
    return any(key.startswith("-") for key in keys) or (bool(keys) and folder.name == ".claude")


def _is_key_folder(folder: Path, disk: Disk) -> bool:
    return _is_project_memory(folder / "memory", disk) and disk.look(folder / "memory").exists


def _is_project_memory(folder: Path, disk: Disk) -> bool:
    under_projects = folder.name == "memory" and folder.parent.parent.name == "projects"
    return under_projects and (folder.parent.name.startswith("-") or folder.parents[2].name == ".claude")


def _is_project(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    is_settings_folder = folder.name == ".claude"
    holds_memory = is_a_workspace(folder, disk) or _holds_topic_files(folder, disk)
    return is_settings_folder or (bool(names & {".claude", "CLAUDE.md"}) and not holds_memory)


def _is_code_in_a_checkout(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    has_code = any(not name.startswith(".") and not name.endswith(".md") for name in names - ROOT_NAMES)
    return (
        has_code
        and checkout_of(disk, folder) is not None
        and not (is_a_workspace(folder, disk) or _holds_topic_files(folder, disk))
    )


def _holds_topic_files(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    if "memory" in names:
        return False
    topics = sorted(name for name in names if name.endswith(".md") and name != "MEMORY.md")
    if _INDEX_ROW.search(disk.start_of(folder / "MEMORY.md", _SAMPLED_BYTES)):
        return True
    sample = topics[:_SAMPLED_FILES]
    alike = [
        name
        for name in sample
        if _TOPIC_NAME.fullmatch(name) or _TOPIC_HEADER.match(disk.start_of(folder / name, _SAMPLED_BYTES))
    ]
    # A project can have a file or two that look like that, such as its SKILL.md.
    if "MEMORY.md" not in names and names & {".git", "README.md", *_INSTRUCTION_FILES}:
        return len(alike) > max(2, len(sample) // 2)
    return bool(alike) or any(map(_TOPIC_NAME.fullmatch, topics))


def discover(environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    return agents_in(config_folder(environment), KIND, environment, disk)


def agents_in(config: Path, prefix: str, environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    """Every agent of a config folder. Their ids begin with `prefix`."""
    if not disk.look(config).is_directory:
        return []
    agents = _users_agents(config, prefix, environment, disk)
    user = agents[0]
    projects = Projects(config, prefix, environment, disk)
    projects.keys.overlook_other_names()
    for key in filter(projects.keys.exists, projects.keys.keys):
        agents += _agents_under(key, projects, prefix, disk)
    custom = custom_folder(user, environment, disk)
    if custom and all(agent.workspace != custom for agent in agents):
        agents.append(replace(user, id=f"{prefix}:user:memory", workspace=custom, role="memory", live=True))
    return list({agent.id: agent for agent in agents}.values())


def starting_in(folder: Path, environment: Environment, disk: Disk) -> Start:
    """The project's agent and the user's, each with its subagents, under the ids of discovery."""
    config = config_folder(environment)
    if not disk.look(config).is_directory:
        return Start()
    folder = Path(disk.real(folder))
    start = _start(folder, config, environment, disk)
    return start if start.has_run or _has_something_to_load(folder, config, environment, disk) else Start()


def hooked_in(folder: Path, environment: Environment, disk: Disk) -> Sequence[Agent]:
    """In a folder that is no project yet, the user's agents, and a memory that the settings put there."""
    config = config_folder(environment)
    if not disk.look(config).is_directory:
        return []
    folder = Path(disk.real(folder))
    start = _start(folder, config, environment, disk)
    has_memory = start.has_run or disk.look(start.agents[0].workspace).exists
    if has_memory or _has_something_to_load(folder, config, environment, disk):
        return start.agents
    return _users_agents(config, KIND, environment, disk)


def _start(folder: Path, config: Path, environment: Environment, disk: Disk) -> Start:
    chosen, projects = _chosen_key(environment), Projects(config, KIND, environment, disk)
    agent = projects.started_in(folder, chosen)
    keys = [chosen] if chosen else [key_of(folder), key_of(agent.project or folder)]
    has_run = any(map(projects.keys.exists, keys)) or any(
        disk.look(home).exists for home, _ in agent.former_homes
    )
    subagents = _project_subagents(agent, folder, f"{KIND}:agent:{projects.keys.key_of(folder)}", disk)
    return Start([agent, *subagents, *_users_agents(config, KIND, environment, disk)], has_run)


def in_repository(folder: Path, environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    plugin = [ClaudeAgent(f"{KIND}:plugin", KIND, folder, role="plugin")] if _is_plugin(folder, disk) else []
    root = chain_to(disk, folder)[0]
    agent = ClaudeAgent(
        KIND, KIND, folder, project=root, role="settings", start=folder if folder != root else None
    )
    owner = replace(agent, id=f"{KIND}:agent")
    return [agent, *plugin, *_subagents(owner, folder / ".claude" / _USERS_SUBAGENTS, "", disk)]


def former_home(agent: Agent, word: str, folder: Path, environment: Environment, disk: Disk) -> Path:
    """The memory that an agent's `former` setting means."""
    config = agent.state_folder or config_folder(environment)
    return Projects(config, KIND, environment, disk).memory_meant_by(word, folder)


def _users_agents(config: Path, prefix: str, environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    """The user's agent, and then the subagents whose memory all projects share."""
    transcripts = (config / "projects",)
    user = ClaudeAgent(
        f"{prefix}:user",
        KIND,
        config,
        config,
        transcripts=transcripts,
        role="settings",
        live=False,
        managed_files=managed_settings(disk, environment),
    )
    return [user, *_subagents(replace(user, id=f"{prefix}:agent"), config / _USERS_SUBAGENTS, "", disk)]


def _agents_under(key: str, projects: Projects, prefix: str, disk: Disk) -> Iterator[ClaudeAgent]:
    agent = projects.under_key(key)
    folder = None if agent.moved_to else projects.keys.find(key).project
    if not agent.superseded:
        if folder or agent.denied_folder or disk.look(projects.keys.memory(key)).exists:
            yield agent
    elif projects.keys.is_used(key):
        yield agent
        # The memory that has taken its place reports these notes, even before the host has made it.
        if folder and not projects.keys.exists(
            projects.keys.key_of((successor := projects.started_in(folder)).project or folder)
        ):
            yield projects.started_in(successor.project or folder)
    if folder and (agent.live or key == projects.keys.key_of(folder)):
        yield from _project_subagents(agent, folder, f"{prefix}:agent:{key}", disk)


def _project_subagents(agent: ClaudeAgent, folder: Path, prefix: str, disk: Disk) -> Iterator[ClaudeAgent]:
    """The subagents that keep a memory in this folder.

    Unlike the project's own memory, a subagent's lies in the very folder that the host starts in.
    """
    if agent.state_folder and disk.real(folder / ".claude") != disk.real(agent.state_folder):
        owner = ClaudeAgent(
            prefix,
            KIND,
            folder,
            agent.state_folder,
            folder,
            agent.transcripts,
            name=name_of(folder),
            managed_files=agent.managed_files,
        )
        for name, label in SUBAGENT_FOLDERS.items():
            yield from _subagents(owner, folder / ".claude" / name, label, disk)


def _subagents(owner: ClaudeAgent, folder: Path, label: str, disk: Disk) -> Iterator[ClaudeAgent]:
    for name in sorted(disk.names_or_none(folder)):
        if disk.look(folder / name).is_directory:
            has_twin = label and disk.look(folder.with_name("agent-memory") / name).is_directory
            own_name = f"{label}{name}" if has_twin else name
            yield replace(
                owner,
                id=f"{owner.id}:{label}{name}",
                name=f"{owner.name}/{own_name}" if owner.name else own_name,
                workspace=folder / name,
                role="subagent",
                live=True,
            )


def _chosen_key(environment: Environment) -> str | None:
    """The key that the user has chosen. The host heeds it only in a config folder that they chose too."""
    name = environment.variables.get("CLAUDE_CODE_PROJECT_DIR_NAME", "")
    return name if environment.path_in("CLAUDE_CONFIG_DIR") and _CHOSEN_KEY.fullmatch(name) else None


def _has_something_to_load(folder: Path, config: Path, environment: Environment, disk: Disk) -> bool:
    users = {disk.real(config), disk.real(environment.home / ".claude")}
    paths = (each / name for each in (folder, *folder.parents) for name in (*_INSTRUCTION_FILES, ".claude"))
    is_on_the_chain = any(disk.look(path).exists and disk.real(path) not in users for path in paths)
    return is_on_the_chain or has_nested(disk, folder, environment.home, {*_INSTRUCTION_FILES, ".claude"})


HOST = Host(
    KIND,
    "Claude Code",
    recognises,
    at_path,
    discover,
    looks_in=lambda environment: [config_folder(environment)],
    starting_in=starting_in,
    hooked_in=hooked_in,
    in_repository=in_repository,
    own_names=("CLAUDE.md", ".claude", ".claude-plugin"),
    project_settings=(".claude/settings.json",),
    shared_folders=lambda environment: [config_folder(environment) / _USERS_SUBAGENTS],
    former_home=former_home,
    variable_prefixes=("CLAUDE_",),
)
