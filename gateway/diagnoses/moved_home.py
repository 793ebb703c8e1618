"""Finds what a home folder that has moved here left behind: history under its path, and unloaded memories."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gateway.store import presence, versions
from gateway.store.database import Transaction
from memory_doctor import Agent
from memory_doctor.core.agent import GoneAgent, MovedHome
from memory_doctor.files.questions import real_path


def moved_home(
    connection: Transaction,
    home: Path,
    state_dir: Path,
    found: Sequence[Agent],
    unfound: Sequence[presence.Recorded],
) -> MovedHome | None:
    """The stand-in for it all, given the agents that discovery finds and the other recorded ones."""
    memories = [each for each in found if each.moved_to and not presence.of(connection, each.key).accepted]
    recorded, histories = [each.agent for each in unfound], dict[str, Path]()
    for old in sorted(set(_possible_homes(home, found, unfound))):
        agents = [each for each in recorded if each.workspace.is_relative_to(old)]
        # Homes that are both in use can share a state folder.
        has_left = state_dir.is_relative_to(home) or not any(
            os.path.exists(each.workspace) for each in agents
        )
        if has_left and _has_moved(connection, agents, old, home):
            histories |= {each.key: old for each in agents if versions.newest_seq(connection, each.key)}
    if not (memories or histories):
        return None
    return MovedHome(
        "moved-home",
        "folder",
        home,
        partition="moved",
        live=False,
        real_workspace=real_path(home),
        name="The home folder",
        secondary=True,
        memories=tuple(memories),
        histories=tuple(histories.items()),
    )


def rehomed(agent: Agent, old: Path, home: Path) -> Agent:
    """A recorded agent as it would be with its folders in this home."""

    def moved(path: Path | None) -> Path | None:
        return path and in_home(path, old, home)

    workspace = in_home(agent.workspace, old, home)
    plain = Agent(agent.id, agent.kind, workspace, moved(agent.state_folder), moved(agent.project))
    return replace(plain, partition=agent.partition, real_workspace=real_path(workspace), name=agent.name)


def in_home(path: Path, old: Path, home: Path) -> Path:
    return home / path.relative_to(old) if path.is_relative_to(old) else path


def _possible_homes(
    home: Path, found: Sequence[Agent], unfound: Sequence[presence.Recorded]
) -> Iterator[Path]:
    """The other homes in which discovery once found a host's folder that this home has too."""
    folders = {each.state_folder for each in found if each.state_folder} if unfound else set()
    for agent in (each.agent for each in unfound if each.was_listed):
        path = agent.state_folder or agent.workspace
        for old in (
            each for each in path.parents if each.parent.name in ("home", "Users") or each == Path("/root")
        ):
            if not old.is_relative_to(home) and not home.is_relative_to(old):
                moved = in_home(path, old, home)
                yield from [old] if folders & {moved, *moved.parents} else []


def _has_moved(connection: Transaction, agents: Sequence[GoneAgent], old: Path, home: Path) -> bool:
    """Whether some of these agents' files are here now, and the two homes were never in use side by side."""
    last = max((versions.newest_seq(connection, each.key) for each in agents), default=0)
    pairs = [(each, rehomed(each, old, home)) for each in agents]
    if any(0 < versions.oldest_seq(connection, new.key) < last for _, new in pairs):
        return False
    files = (new.workspace / name for each, new in pairs for name in versions.present(connection, each.key))
    return any(os.path.lexists(file) and Path(os.path.normpath(file)).is_relative_to(home) for file in files)
