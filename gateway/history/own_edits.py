"""Takes snapshots around the doctor's own edits, so that they become versions and never count as a loss."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.history import missing_agents
from gateway.history.files import holders_of, links_to
from gateway.history.snapshots import take_snapshot
from gateway.installation import Installation
from gateway.store import own_edits, snapshots
from memory_doctor import Agent, DoctorError
from repair_executor import durable


class Transition(NamedTuple):
    """A file's hash before and after an edit. None stands for no file."""

    path: str
    before: str | None
    after: str | None


@dataclass
class Recording:
    """What the user should be told of the snapshots."""

    first_copies_in: str | None = None
    failures: list[str] = field(default_factory=list)


@contextmanager
def recorded(
    installation: Installation, agent: Agent | None, transitions: Sequence[Transition]
) -> Iterator[Recording]:
    """Take a snapshot before and after the block, of the agent and of all others that keep these files.

    The changes are announced first, so they are no loss even if the process is killed before the second
    snapshot. Earlier losses stay as they are. A snapshot that fails does not stop the edit.
    """
    recording, keys, agents = Recording(), set[str](), {}
    with _noting_failure(recording):
        keys = _keys_of_keepers(installation, transitions)
        others = keys - {agent.key} if agent else keys
        agents = (
            {each.key: each for each in installation.every_agent() if each.key in others} if others else {}
        )
    agents |= {agent.key: agent} if agent else {}
    # A folder that was only ever given by path cannot be examined now. Its next snapshot finds the notice.
    for key in sorted({*keys, *agents}):
        with _noting_failure(recording):
            if key in agents:
                _snapshot(installation, agents[key], recording)
            announce(installation, key, transitions)
    try:
        yield recording
    finally:
        for key, each in agents.items():
            with _noting_failure(recording):
                _snapshot(installation, _found_again(installation, each), recording)
                announce(installation, key, ())


def _keys_of_keepers(installation: Installation, transitions: Sequence[Transition]) -> set[str]:
    if not installation.database.exists:
        return set()
    with installation.database.reading() as connection:
        return {key for key, _ in holders_of(connection, (each.path for each in transitions))}


def _snapshot(installation: Installation, agent: Agent, recording: Recording) -> None:
    snapshot = take_snapshot(installation, agent, run_git=False)[1]
    recording.first_copies_in = recording.first_copies_in or snapshot.first_copies_in


def announce(installation: Installation, key: str, transitions: Sequence[Transition]) -> None:
    """Leave notice of these changes for the agent's diagnoses, or with none take the notice away."""
    path = own_edits.path_of(installation.state_dir, key)
    with installation.database.writing() as connection:
        known = snapshots.identity_of(connection, key)
        if known and transitions:
            folders = {known.workspace, known.spelt_workspace or known.workspace}
            edits = [
                (os.path.relpath(file, at), old, new) for file, old, new in transitions for at in folders
            ]
            for _, name, target in links_to(connection, (each.path for each in transitions), key):
                edits += [(name, old, new) for file, old, new in transitions if file == target]
            durable.write_file(path, own_edits.encode(edits))
        else:
            durable.remove_file(path)
        snapshots.revise(connection, key)


def _found_again(installation: Installation, agent: Agent) -> Agent:
    """The agent as it is now. An edit can bring back one that had gone, and an undo take away a new one."""
    is_gone = installation.is_gone(agent.key)
    if not (agent.gone or is_gone):
        return agent
    if not is_gone:
        missing_agents.record_restored(installation, agent)
    elif not agent.gone:
        missing_agents.record_accepted(installation, agent)
    return next((each for each in installation.nameable() if each.key == agent.key), agent)


@contextmanager
def _noting_failure(recording: Recording) -> Iterator[None]:
    try:
        yield
    except DoctorError as error:
        if (failure := f"No snapshot was taken: {error}") not in recording.failures:
            recording.failures.append(failure)
