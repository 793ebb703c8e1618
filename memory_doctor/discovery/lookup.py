"""Finds the agent that a user means by an id, a name or a project's folder."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.text import printable, sampled

_MOST_SUGGESTED = 3
_MOST_LISTED = 8
_LONGEST_NAME = 200


def agents_named(agents: Sequence[Agent], name: str) -> list[Agent]:
    """The agents that a word can mean: the one of that id, else by the id's last part, else by name."""
    by_id = [agent for agent in agents if name in (agent.id, agent.alias or None)]
    by_ending = [agent for agent in agents if agent.id.rpartition(":")[2] == name]
    if by_id or _primary(by_ending):
        return by_id or _primary(by_ending)
    return [agent for agent in agents if agent.name == name or agent.id.rpartition(":")[2] == name]


def choose_agents(agents: Sequence[Agent], name: str) -> list[Agent]:
    """The agent of this name, or all of them where several hosts share the project of that name."""
    matches = agents_named(agents, name)
    projects = {agent.project_folder for agent in matches}
    return matches if len(projects) == 1 and None not in projects else [choose_agent(agents, name)]


def choose_agent(agents: Sequence[Agent], name: str | None, default: str | None = None) -> Agent:
    """The agent of this name; with no name the default, else `main`, else the only agent."""
    if name is None:
        return _default_agent(agents, default)
    matches, shown = agents_named(agents, name), printable(name[:_LONGEST_NAME])
    if agent := _only(matches):
        return agent
    if matches:
        ids = sampled((agent.id for agent in matches), _MOST_LISTED)
        raise InvalidInput(f"'{shown}' could mean {ids}. Give the full id.", reason="ambiguous_agent")
    raise NotFound(f"There is no agent '{shown}'. {_suggestion(agents, shown)}", reason="unknown_agent")


def agents_of_project(agents: Sequence[Agent], project: str, home: Path) -> list[Agent]:
    """The agents that start in a folder: the project's own first, and their hosts' user-level ones last.

    Only the spelling of the path is compared, so nothing is opened. For each host, the nearest known folder
    at or above it counts. The home folder and those above it count only for themselves.
    """
    shown = printable(project[:_LONGEST_NAME])
    if not os.path.isabs(project):
        raise InvalidInput(f"The project '{shown}' is not an absolute path.")
    folder = Path(os.path.normpath(project))
    above = set(folder.parents) - {home, *home.parents}
    depths = [(depth, a) for a in agents if (depth := _depth_among(a, {folder, *above}))]
    deepest = {agent.kind: depth for depth, agent in sorted(depths, key=lambda each: each[0])}
    found = [agent for depth, agent in depths if depth == deepest[agent.kind]]
    if not found:
        message = f"No known agent has the project '{shown}'. doctor.memory.agents lists the agents."
        raise NotFound(message, reason="unknown_project")
    found.sort(key=lambda agent: (-deepest[agent.kind], agent.gone, agent.secondary, not agent.live))
    user_ids = {f"{agent.kind}:user" for agent in found} - {agent.id for agent in found}
    return [*found, *(agent for agent in agents if agent.id in user_ids)]


def _depth_among(agent: Agent, folders: set[Path]) -> int:
    """How deep the agent's project, or else its workspace, lies. It is 0 unless that is one of `folders`."""
    starts = {agent.project} if agent.project else {agent.workspace, Path(agent.real_workspace)}
    return max((len(start.parts) for start in starts & folders), default=0)


def _default_agent(agents: Sequence[Agent], default: str | None) -> Agent:
    agents = [agent for agent in agents if not agent.gone] or agents
    main = [agent for agent in agents if agent.id == "main"]
    for candidates in (agents_named(agents, default) if default else [], main, agents):
        if agent := _only(candidates):
            return agent
    if not agents:
        raise NotFound("No agent was found.", reason="unknown_agent")
    raise InvalidInput(f"Name an agent: {sampled(_labels(agents), _MOST_LISTED)}.", reason="agent_required")


def _only(candidates: Sequence[Agent]) -> Agent | None:
    """The one candidate. Secondary agents count only where there is no other, and unused ones last."""
    preferred = _primary(candidates) or [agent for agent in candidates if agent.is_used] or candidates
    return preferred[0] if len(preferred) == 1 else None


def _primary(agents: Sequence[Agent]) -> list[Agent]:
    return [agent for agent in agents if not agent.secondary]


def _labels(agents: Sequence[Agent]) -> list[str]:
    return list(dict.fromkeys(agent.name or agent.id for agent in agents))


def _suggestion(agents: Sequence[Agent], name: str) -> str:
    labels = _labels(agents)
    if len(labels) <= _MOST_SUGGESTED:
        return f"The agents are: {', '.join(labels)}." if labels else "No agent was found."
    # Someone who typed an id is nearer to the ids than to the names.
    known = [agent.id for agent in agents] if ":" in name else labels
    return f"The nearest are: {', '.join(difflib.get_close_matches(name, known, _MOST_SUGGESTED, 0))}."
