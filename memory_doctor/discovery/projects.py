"""Widens a project's folder to the agents that start there, whose memory lies elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Start
from memory_doctor.core.memory import ROOT_NAMES
from memory_doctor.files.disk import Disk


def cover_project(
    folder: Path, recognised: Sequence[Agent], starts: Sequence[Start], disk: Disk
) -> list[Agent]:
    """Join the agents that were recognised in a folder with those that hosts would start there.

    A folder that is itself someone's memory gains only the hosts that have really run in it.
    """
    stand_in = next((agent for agent in recognised if _holds_no_memory(agent, folder, disk)), None)
    is_project = stand_in is not None or any(agent.project == folder for agent in recognised)
    started = [agent for start in starts if start.has_run or is_project for agent in start.agents]
    if stand_in and (successor := _successor(stand_in, started)):
        recognised = [replace(successor, id=stand_in.id, alias=successor.id, secondary=False)]
    elif stand_in and stand_in.kind == "folder" and started:
        recognised = [replace(started[0], secondary=False)]
    taken = {_memory_of(agent) for agent in recognised}
    return [*recognised, *(replace(a, secondary=True) for a in started if _memory_of(a) not in taken)]


def with_started(folder: Path, found: Sequence[Agent], starts: Sequence[Start]) -> list[Agent]:
    """Put first the agents that start in a folder, each as it is there, in the place of its namesake."""
    known = {_memory_of(agent): agent for agent in found}
    started = []
    for agent in (agent for start in starts for agent in start.agents):
        same = known.pop(_memory_of(agent), None)
        agent = replace(agent, id=same.id if same else agent.id, secondary=same.secondary if same else True)
        started.append(agent if agent == same else replace(agent, found_in=folder))
    taken = {_memory_of(agent) for agent in started}
    return [*started, *(agent for agent in found if _memory_of(agent) not in taken)]


def holds_memory(agent: Agent, folder: Path, disk: Disk) -> bool:
    """Whether an agent that was recognised in a repository's folder has a memory there."""
    if agent.kind == "folder":
        notes = (
            name
            for each in (folder, folder / "memory")
            for name in disk.names_or_none(each)
            if each.name == "memory"
        )
        return "MEMORY.md" in disk.names_or_none(folder) or (
            not disk.look(folder / ".git").exists and any(name.endswith(".md") for name in notes)
        )
    return agent.live and not agent.start_folder


def _holds_no_memory(agent: Agent, folder: Path, disk: Disk) -> bool:
    """Whether an agent merely stands for a project's folder. An empty folder may be a new memory."""
    if agent.workspace != folder or agent.state_folder:
        return False
    names = disk.names_or_none(folder)
    is_plain = agent.kind == "folder" and folder.name != "memory" and not names & ROOT_NAMES
    return agent.project == folder or (is_plain and bool(names))


def _successor(stand_in: Agent, started: Sequence[Agent]) -> Agent | None:
    """The started agent that takes the stand-in's place and id: the first of its kind, if it has one."""
    fitting = (agent for agent in started if stand_in.project is None or agent.kind == stand_in.kind)
    return next((agent for agent in fitting if not agent.secondary or agent.kind == stand_in.kind), None)


def _memory_of(agent: Agent) -> tuple[str, Path, str]:
    return agent.kind, agent.workspace, agent.partition
