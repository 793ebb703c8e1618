"""Widens a project's folder to the agents that start there, whose memory lies elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Start
from memory_doctor.core.memory import is_a_workspace
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of


def cover_project(
    folder: Path, recognised: Sequence[Agent], starts: Sequence[Start], disk: Disk
) -> list[Agent]:
    """Join the agents that were recognised in a folder with those that hosts would start there."""
    stand_in = _stand_in(folder, recognised, disk)
    started = started_in(folder, recognised, starts, disk)
    if stand_in and (successor := _successor(stand_in, started)):
        recognised = [replace(successor, id=stand_in.id, alias=successor.id, secondary=False)]
    elif stand_in and stand_in.kind == "folder" and started:
        recognised = [replace(started[0], secondary=False)]
    taken = {_memory_of(agent) for agent in recognised}
    return [*recognised, *(replace(a, secondary=True) for a in started if _memory_of(a) not in taken)]


def started_in(folder: Path, recognised: Sequence[Agent], starts: Sequence[Start], disk: Disk) -> list[Agent]:
    """The agents that start in a folder. In someone's memory, only those of hosts that have run there."""
    is_project = _stand_in(folder, recognised, disk) or any(agent.project == folder for agent in recognised)
    return [agent for start in starts if start.has_run or is_project for agent in start.agents]


def with_started(folder: Path, found: Sequence[Agent], starting: Sequence[Agent]) -> list[Agent]:
    """Put first the agents that start in a folder, each as it is there, in the place of its namesake."""
    known = {_memory_of(agent): agent for agent in found}
    started = []
    for agent in starting:
        same = known.pop(_memory_of(agent), None)
        agent = replace(agent, id=same.id if same else agent.id, secondary=same.secondary if same else True)
        started.append(agent if agent == same else replace(agent, found_in=folder))
    taken = {_memory_of(agent) for agent in started}
    return [*started, *(agent for agent in found if _memory_of(agent) not in taken)]


def holds_memory(agent: Agent, folder: Path, disk: Disk) -> bool:
    """Whether an agent that was recognised in a repository's folder has a memory there."""
    return is_a_workspace(folder, disk) if agent.kind == "folder" else agent.live and not agent.start_folder


def _stand_in(folder: Path, recognised: Sequence[Agent], disk: Disk) -> Agent | None:
    return next((agent for agent in recognised if _holds_no_memory(agent, folder, disk)), None)


def _holds_no_memory(agent: Agent, folder: Path, disk: Disk) -> bool:
    """Whether an agent merely stands for a project's folder. An empty one outside git may be a memory."""
    if agent.workspace != folder or agent.state_folder:
        return False
    is_plain = agent.kind == "folder" and not is_a_workspace(folder, disk)
    return agent.project == folder or (
        is_plain and bool(disk.names_or_none(folder) or checkout_of(disk, folder))
    )


def _successor(stand_in: Agent, started: Sequence[Agent]) -> Agent | None:
    """The started agent that takes the stand-in's place and id: the first of its kind, if it has one."""
    fitting = (agent for agent in started if stand_in.project is None or agent.kind == stand_in.kind)
    return next((agent for agent in fitting if not agent.secondary or agent.kind == stand_in.kind), None)


def _memory_of(agent: Agent) -> tuple[str, Path, str]:
    return agent.kind, agent.workspace, agent.partition
