"""Finds the agents to diagnose."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from memory_doctor.core.agent import NAMED_HOME, Agent
from memory_doctor.core.host import Host, Start, all_hosts, host_of
from memory_doctor.core.steps import cause_of
from memory_doctor.discovery.lookup import agents_named
from memory_doctor.discovery.neighbours import with_neighbours
from memory_doctor.discovery.patterns import Match, fixed_start, is_pattern, matches_of
from memory_doctor.discovery.projects import cover_project, holds_memory, started_in, with_started
from memory_doctor.environment import Environment
from memory_doctor.errors import InvalidInput, errno_name
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import Fence
from memory_doctor.path_map import PathMap
from memory_doctor.registry import HOSTS
from memory_doctor.text import printable


@dataclass(frozen=True)
class Declared:
    """An agent that the caller names. With no path, it adds a project to the discovered agent of that id."""

    id: str
    path: Path | None = None
    kind: str | None = None
    project: Path | None = None
    # Whether a project's folder stands for the agents that start there, too.
    covers_project: bool = False
    # Where the agent's memory used to be: as the user wrote it, and as a path.
    former: tuple[str, Path] | None = None
    # True for the working directory, which only adds the agents that start there to those that are found.
    is_start: bool = False
    # Each folder of the host's container, with its path on this machine.
    paths: tuple[tuple[str, Path], ...] = ()
    # True for an entry of the settings, whose `path` may be a pattern.
    is_setting: bool = False


@dataclass(frozen=True)
class Undiscovered(Agent):
    """Stands for the agents of a host whose discovery failed. Its diagnosis reports that failure."""

    cause: str = ""


@dataclass(frozen=True)
class Unmatched(Agent):
    """Stands for a pattern in the settings that matches no folder. Its diagnosis says so."""


def discover(environment: Environment | None = None) -> list[Agent]:
    """Every agent of this user, from the home folder and each host's environment variables."""
    environment = environment or Environment.current()
    return find_agents(environment, (), discovery_disk(environment), search=True)


def agents_at(
    paths: Iterable[Path | str], kind: str | None = None, environment: Environment | None = None
) -> list[Agent]:
    """The agents in these folders. The kind is told from a folder's content unless it is given."""
    environment = environment or Environment.current()
    return find_agents(environment, declare_folders(paths, kind), discovery_disk(environment), search=False)


def declare_folders(paths: Iterable[Path | str], *kinds: str | None) -> list[Declared]:
    """Declare an agent per folder and kind.

    Its id is the folder's name, with its parents' until it is unique. Among several kinds, that comes first.
    """
    folders, distinct = (
        list(dict.fromkeys(map(_existing_folder, paths))),
        list(dict.fromkeys(kinds)) or [None],
    )
    return [
        Declared(
            f"{kind}:" * (len(distinct) > 1) + _shortest_unique_name(folder, folders),
            folder,
            kind,
            covers_project=True,
        )
        for folder in folders
        for kind in distinct
    ]


def discovery_fence(environment: Environment) -> Fence:
    return Fence(sealed=map(os.path.realpath, environment.own_paths))


def discovery_disk(environment: Environment) -> Disk:
    return Disk(discovery_fence(environment))


def find_agents(
    environment: Environment, declared: Sequence[Declared], disk: Disk, *, search: bool
) -> list[Agent]:
    kinds = sorted(HOSTS) if search else []
    found = [agent for kind in kinds for agent in agents_of_kind(kind, environment, disk)]
    return joined_with_declared(found, declared, environment, disk)


def agents_of_kind(kind: str, environment: Environment, disk: Disk) -> list[Agent]:
    """The agents that one host finds, as yet without their surroundings."""
    host = host_of(kind)
    try:
        return list(host.discover(environment, disk))
    except Exception as error:
        return [_undiscovered(host, error, environment, disk)]


def joined_with_declared(
    discovered: Sequence[Agent], declared: Sequence[Declared], environment: Environment, disk: Disk
) -> list[Agent]:
    """Add the declared agents to those that the hosts have found, and complete them all."""
    found = list(discovered)
    for each in declared:
        if each.path and each.is_start:
            found = with_started(
                each.path, found, disk.separately(partial(_starting, each.path, environment))
            )
        elif each.path and each.is_setting:
            found += _of_setting(each, each.path, environment, disk)
        elif each.path:
            found += disk.separately(partial(_at_path, each, each.path, environment))
        elif each.paths:
            found = _with_container(found, each, environment, disk)
    # A declared agent comes later, and so takes the place of a discovered one of the same id.
    agents = list({agent.id: agent for agent in found}.values())
    agents = _with_former_homes(_with_projects(agents, declared), declared, environment, disk)
    return with_neighbours(agents, disk)


def started_agents(
    kind: str, folder: Path, environment: Environment, declared: Sequence[Declared]
) -> list[Agent]:
    """The agents that one host's hook keeps for a conversation in a folder."""
    host, disk = host_of(kind), discovery_disk(environment)
    try:
        agents = list(host.hooked_in(folder, environment, disk))
    except Exception as error:
        agents = [_undiscovered(host, error, environment, disk)]
    agents = _with_former_homes(_with_projects(agents, declared), declared, environment, disk)
    return with_neighbours(agents, disk)


def memories_at(folder: Path, kinds: Sequence[str], environment: Environment, disk: Disk) -> list[Agent]:
    """The agents whose own memory a folder is. They are of these kinds, or of the one that it shows."""
    hosts = [host for host in map(host_of, kinds) if not host.own_names or host.recognises(folder, disk)]
    hosts = hosts if kinds else [_recognise(folder, environment, disk)]
    found = (agent for host in hosts for agent in host.at_path(folder, folder.name, environment, disk))
    return [agent for agent in found if holds_memory(agent, folder, disk)]


def places_searched(environment: Environment) -> list[Path]:
    return sorted({place for host in all_hosts() for place in host.looks_in(environment)})


def is_project(folder: Path, environment: Environment) -> bool:
    """Whether some host would load anything for a conversation that starts in this folder."""
    disk = discovery_disk(environment)
    return any(_start(host, folder, environment, disk).agents for host in all_hosts())


def _of_setting(declared: Declared, path: Path, environment: Environment, disk: Disk) -> list[Agent]:
    """The agents of an entry in the settings. A match's id has the names that the wildcards stand for."""
    matches = disk.separately(partial(matches_of, path)) if is_pattern(path, disk) else [Match(path)]
    agents: list[Agent] = []
    for match in matches:
        own = replace(declared, id=f"{declared.id}:{'/'.join(match.names)}") if match.names else declared
        paths = PathMap.of({inside: match.filled_in(outside) for inside, outside in declared.paths})
        found = disk.separately(partial(_at_path, own, match.folder, replace(environment, paths=paths)))
        agents += [replace(_through(paths, each), declared_as=declared.id) for each in found]
    if not matches:
        kind = declared.kind or "folder"
        return [Unmatched(declared.id, kind, fixed_start(path), partition=declared.id, live=False)]
    return agents


def _with_container(
    found: list[Agent], declared: Declared, environment: Environment, disk: Disk
) -> list[Agent]:
    """Find a discovered agent again through its map, together with those that run beside it."""
    paths = PathMap.of(dict(declared.paths))
    agents = {agent.id: agent for agent in found}
    for named in agents_named(found, declared.id):
        again = agents_of_kind(named.kind, replace(environment, paths=paths), disk)
        own = next((each for each in again if each.id == named.id), named)
        agents |= {each.id: _through(paths, each) for each in (own, *again) if _runs_beside(each, own)}
    return list(agents.values())


def _runs_beside(agent: Agent, other: Agent) -> bool:
    if host_of(agent.kind).runs_agents_together:
        return agent.state_folder == other.state_folder
    return agent is other or (agent.project is not None and agent.project == other.project)


def _through(paths: PathMap, agent: Agent) -> Agent:
    """The agent with its map, unless its host has given it one. The container has the agent's own folders."""
    if agent.paths or not paths:
        return agent
    return replace(agent, paths=paths.including(filter(None, (agent.state_folder, agent.workspace))))


def _at_path(declared: Declared, folder: Path, environment: Environment, disk: Disk) -> list[Agent]:
    host = host_of(declared.kind) if declared.kind else _recognise(folder, environment, disk)
    recognised = list(host.at_path(folder, declared.id, environment, disk))
    hosts = [each for each in all_hosts() if declared.covers_project and declared.kind in (None, each.kind)]
    starts = [_start(each, folder, environment, disk) for each in sorted(hosts, key=lambda host: host.kind)]
    agents = cover_project(folder, recognised, starts, disk)
    return [replace(each, is_guest=False) for each in agents] if declared.kind else agents


def _starting(folder: Path, environment: Environment, disk: Disk) -> list[Agent]:
    starts = [_start(host_of(kind), folder, environment, disk) for kind in sorted(HOSTS)]
    if not any(start.agents for start in starts):
        return []
    recognised = list(_recognise(folder, environment, disk).at_path(folder, folder.name, environment, disk))
    return started_in(folder, recognised, starts, disk)


def _start(host: Host, folder: Path, environment: Environment, disk: Disk) -> Start:
    try:
        return host.starting_in(folder, environment, disk)
    except Exception as error:
        return Start([_undiscovered(host, error, environment, disk)], has_run=True)


def _undiscovered(host: Host, error: Exception, environment: Environment, disk: Disk) -> Undiscovered:
    disk.mark_uncacheable()
    folder = next(iter(host.looks_in(environment)))
    agent_id = f"{host.kind}:unknown"
    return Undiscovered(agent_id, host.kind, folder, live=False, secondary=True, cause=cause_of(error))


def _existing_folder(path: Path | str) -> Path:
    given = printable(str(path))
    try:
        os.stat(path)
    except FileNotFoundError:
        raise InvalidInput(f"The path '{given}' does not exist.") from None
    except OSError as error:
        raise InvalidInput(f"The path '{given}' cannot be read ({errno_name(error)}).") from None
    if not os.path.isdir(path):
        raise InvalidInput(f"The path '{given}' is not a folder. Give the folder that holds the memory.")
    return Path(os.path.abspath(path))


def _shortest_unique_name(folder: Path, folders: list[Path]) -> str:
    for length in range(1, len(folder.parts)):
        tail = folder.parts[-length:]
        if sum(other.parts[-length:] == tail for other in folders) == 1:
            return "/".join(tail)
    return str(folder)


def _recognise(folder: Path, environment: Environment, disk: Disk) -> Host:
    hosts = map(host_of, HOSTS)
    return next(
        host for host in hosts if host.recognises(folder, disk) or host.claims(folder, environment, disk)
    )


def _with_projects(agents: list[Agent], declared: Sequence[Declared]) -> list[Agent]:
    projects: dict[str, Path] = {}
    for each in declared:
        of_kind = [agent for agent in agents if each.kind in (None, agent.kind)]
        extended = [agent for agent in of_kind if each.path and agent.id.startswith(f"{each.id}:")]
        if each.project:
            projects |= {agent.id: each.project for agent in agents_named(of_kind, each.id) or extended}
    return [_in_project(agent, projects[agent.id]) if agent.id in projects else agent for agent in agents]


def _in_project(agent: Agent, project: Path) -> Agent:
    return replace(agent, project=project, paths=agent.paths and agent.paths.including([project]))


def _with_former_homes(
    agents: list[Agent], declared: Sequence[Declared], environment: Environment, disk: Disk
) -> list[Agent]:
    """Put the former home that the settings name first among an agent's own."""
    homes: dict[str, Path] = {}
    live = [agent for agent in agents if agent.live]
    for each in declared:
        if each.former:
            for agent in agents_named(live, each.id):
                homes[agent.id] = host_of(agent.kind).former_home(agent, *each.former, environment, disk)
    return [
        replace(a, former_homes=tuple(({homes[a.id]: NAMED_HOME} | dict(a.former_homes)).items()))
        if a.id in homes
        else a
        for a in agents
    ]
