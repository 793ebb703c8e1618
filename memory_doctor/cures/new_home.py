"""Pairs the store of a project that has gone with the agent that the user names as its new home."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.load import LEFT_BEHIND, SPLIT, STRANDED
from memory_doctor.core.agent import Agent
from memory_doctor.core.host import host_of
from memory_doctor.discovery.lookup import agents_named
from memory_doctor.errors import InvalidInput
from memory_doctor.text import printable, sampled

# What the successor may then report of the old store.
MOVING_CODES = (STRANDED.name, SPLIT.name, LEFT_BEHIND.name)


def store_to_move(chosen: Sequence[Agent]) -> Agent:
    """The one agent among these whose project has gone."""
    gone = [agent for agent in chosen if agent.project_gone]
    waiting = [agent for agent in gone if not agent.carried_over] or gone
    if not waiting:
        raise InvalidInput("--new-home is for an agent whose project has gone. Name that one with --agent.")
    if len(waiting) > 1:
        ids = sampled(agent.id for agent in waiting)
        raise InvalidInput(f"--new-home: several projects have gone. Name one with --agent: {ids}.")
    return waiting[0]


def successor_of(old: Agent, agents: Sequence[Agent], name: str, folder: Path) -> Agent:
    """The agent of this name, or with this project or memory folder, given the old store as a former home."""
    live = [agent for agent in agents if agent.live and agent.kind == old.kind]
    # A project's subagents share its folder, and come after it.
    in_folder = [agent for agent in live if folder in (agent.project, Path(agent.real_workspace))][:1]
    named = agents_named(live, name) or in_folder
    if len(named) > 1:
        ids = sampled(agent.id for agent in named)
        raise InvalidInput(f"--new-home: '{printable(name)}' could mean {ids}. Give the full id.")
    if not named:
        raise InvalidInput(
            f"--new-home: '{printable(name)}' is no agent, and no folder that {host_of(old.kind).title} has "
            "run in. Start it once in the project's new folder."
        )
    return replace(named[0], former_homes=((old.workspace, f"the memory of the former project {old.name}"),))
