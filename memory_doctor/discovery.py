"""Finds the agents to diagnose, and looks one up by its id."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.environment import Environment
from memory_doctor.errors import InvalidInput, NotFound, errno_name
from memory_doctor.examine.host import Host
from memory_doctor.examine.steps import cause_of
from memory_doctor.hosts import HOSTS
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.fence import Fence
from memory_doctor.text import printable


@dataclass(frozen=True)
class Declared:
    """An agent that the caller names. With no path, it adds a project to the discovered agent of that id."""

    id: str
    path: Path | None = None
    kind: str | None = None
    project: Path | None = None


@dataclass(frozen=True)
class Undiscovered(Agent):
    """Stands for the agents of a host whose discovery failed. Its diagnosis reports that failure."""

    cause: str = ""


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


def declare_folders(paths: Iterable[Path | str], kind: str | None) -> list[Declared]:
    """Declare an agent per folder. Its id is the folder's name, with its parents' until it is unique."""
    folders = list(dict.fromkeys(_existing_folder(path) for path in paths))
    return [Declared(_shortest_unique_name(folder, folders), folder, kind) for folder in folders]


def discovery_disk(environment: Environment, earlier: Disk | None = None) -> Disk:
    return Disk(Fence(sealed=map(os.path.realpath, environment.own_paths)), earlier)


def find_agents(
    environment: Environment, declared: Sequence[Declared], disk: Disk, *, search: bool
) -> list[Agent]:
    hosts = sorted(HOSTS.values(), key=lambda host: host.kind) if search else []
    found = [agent for host in hosts for agent in _discover(host, environment, disk)]
    for each in declared:
        if each.path:
            host = host_of(each.kind) if each.kind else _recognise(each.path, disk)
            found += host.at_path(each.path, each.id, environment, disk)
    # A declared agent comes later, and so takes the place of a discovered one of the same id.
    agents = list({agent.id: agent for agent in found}.values())
    return _with_surroundings(_with_projects(agents, declared), disk)


def places_searched(environment: Environment) -> list[Path]:
    return sorted({place for host in HOSTS.values() for place in host.looks_in(environment)})


def host_of(kind: str) -> Host:
    if kind not in HOSTS:
        raise InvalidInput(f"There is no kind '{printable(kind)}'. Choose from: {', '.join(sorted(HOSTS))}.")
    return HOSTS[kind]


def agents_named(agents: Sequence[Agent], name: str) -> list[Agent]:
    """The agents that a name can mean: the one of that id, else those whose id ends in `:name`."""
    exact = [agent for agent in agents if agent.id == name]
    return exact or [agent for agent in agents if agent.id.rpartition(":")[2] == name]


def choose_agent(agents: Sequence[Agent], name: str | None, default: str | None = None) -> Agent:
    """The agent of this name; with no name the default, else `main`, else the only agent."""
    if name is None:
        for candidates in (
            agents_named(agents, default or ""),
            [a for a in agents if a.id == "main"],
            agents,
        ):
            if len(candidates) == 1:
                return candidates[0]
        if not agents:
            raise NotFound("No agent was found.", reason="unknown_agent")
        raise InvalidInput(f"Name an agent: {_ids(agents)}.", reason="agent_required")
    matches = agents_named(agents, name)
    if len(matches) == 1:
        return matches[0]
    shown = printable(name[:200])
    if matches:
        raise InvalidInput(
            f"'{shown}' could mean {_ids(matches)}. Give the full id.", reason="ambiguous_agent"
        )
    known = f"The agents are: {_ids(agents)}." if agents else "No agent was found."
    raise NotFound(f"There is no agent '{shown}'. {known}", reason="unknown_agent")


def _discover(host: Host, environment: Environment, disk: Disk) -> list[Agent]:
    try:
        return list(host.discover(environment, disk))
    except Exception as error:
        disk.consulted_elsewhere()
        folder = next(iter(host.looks_in(environment)))
        return [Undiscovered(f"{host.kind}:unknown", host.kind, folder, live=False, cause=cause_of(error))]


def _ids(agents: Sequence[Agent]) -> str:
    return ", ".join(agent.id for agent in agents)


def _existing_folder(path: Path | str) -> Path:
    shown = printable(str(path))
    try:
        os.stat(path)
    except FileNotFoundError:
        raise InvalidInput(f"The path '{shown}' does not exist.") from None
    except OSError as error:
        raise InvalidInput(f"The path '{shown}' cannot be read ({errno_name(error)}).") from None
    if not os.path.isdir(path):
        raise InvalidInput(f"The path '{shown}' is not a folder. Give the folder that holds the memory.")
    return Path(os.path.abspath(path))


def _shortest_unique_name(folder: Path, folders: list[Path]) -> str:
    for length in range(1, len(folder.parts)):
        tail = folder.parts[-length:]
        if sum(other.parts[-length:] == tail for other in folders) == 1:
            return "/".join(tail)
    return str(folder)


def _recognise(folder: Path, disk: Disk) -> Host:
    return next(host for host in HOSTS.values() if host.recognises(folder, disk))


def _with_projects(agents: list[Agent], declared: Sequence[Declared]) -> list[Agent]:
    projects: dict[str, Path] = {}
    for each in declared:
        of_kind = [agent for agent in agents if each.kind in (None, agent.kind)]
        extended = [agent for agent in of_kind if each.path and agent.id.startswith(f"{each.id}:")]
        if each.project:
            projects |= {agent.id: each.project for agent in agents_named(of_kind, each.id) or extended}
    return [replace(agent, project=projects[agent.id]) if agent.id in projects else agent for agent in agents]


def _with_surroundings(agents: list[Agent], disk: Disk) -> list[Agent]:
    """Tell each agent its real workspace, which others are taken, and where anyone keeps transcripts."""
    owners = Counter(disk.real(agent.workspace) for agent in agents if agent.live)
    taken = frozenset(owners)
    # Only those in a host's own folder: a config must not be able to blind another agent's diagnosis.
    transcripts = {
        t for a in agents for t in a.transcripts if a.state_folder and t.is_relative_to(a.state_folder)
    }
    completed = []
    for agent in agents:
        real = disk.real(agent.workspace)
        alone = agent.live and owners[real] == 1
        neighbours = taken - {real} if alone else taken
        completed.append(
            replace(
                agent,
                id=printable(agent.id),
                real_workspace=real,
                neighbours=neighbours,
                transcripts=tuple(sorted({*agent.transcripts, *transcripts})),
            )
        )
    return completed
