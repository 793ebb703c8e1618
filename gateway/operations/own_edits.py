"""Takes snapshots around the doctor's own edits, so that they become versions and never count as a loss."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.installation import Installation
from gateway.operations import absences
from gateway.operations.snapshots import take_snapshot
from gateway.store import erasure, own_edits, snapshots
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
    snapshot. Earlier losses are carried as ever. A snapshot that fails does not stop the edit.
    """
    recording, keepers = Recording(), [agent] if agent else []
    with _noting_failure(recording):
        keepers += [each for each in _keepers(installation, transitions) if each not in keepers]
    for each in keepers:
        with _noting_failure(recording):
            _snapshot(installation, each, recording)
            _announce(installation, each, transitions)
    try:
        yield recording
    finally:
        for each in keepers:
            with _noting_failure(recording):
                _snapshot(installation, _found_again(installation, each), recording)
                _announce(installation, each, ())


def _keepers(installation: Installation, transitions: Sequence[Transition]) -> list[Agent]:
    if not installation.database.exists:
        return []
    paths = {spelling for each in transitions for spelling in (each.path, os.path.realpath(each.path))}
    with installation.database.reading() as connection:
        keys = {file.agent_key for file in erasure.files_at(connection, paths)}
    return list({each.key: each for each in installation.every_agent() if each.key in keys}.values())


def _snapshot(installation: Installation, agent: Agent, recording: Recording) -> None:
    snapshot = take_snapshot(installation, agent, run_git=False)[1]
    recording.first_copies_in = recording.first_copies_in or snapshot.first_copies_in


def _announce(installation: Installation, agent: Agent, transitions: Sequence[Transition]) -> None:
    path = own_edits.path_of(installation.state_dir, agent.key)
    if transitions:
        folders = {str(agent.workspace), agent.real_workspace}
        edits = (
            (os.path.relpath(t.path, folder), t.before, t.after) for t in transitions for folder in folders
        )
        durable.make_folder(path.parent)
        durable.write_file(path, own_edits.encode(edits))
    else:
        durable.remove_file(path)
    with installation.database.writing() as connection:
        snapshots.revise(connection, agent.key)


def _found_again(installation: Installation, agent: Agent) -> Agent:
    """The agent as it is now, since an edit can bring back one that had gone."""
    if agent.gone and not installation.is_gone(agent.key):
        absences.record_restored(installation, agent)
    return next((each for each in installation.nameable() if each.key == agent.key), agent)


@contextmanager
def _noting_failure(recording: Recording) -> Iterator[None]:
    try:
        yield
    except DoctorError as error:
        if (failure := f"No snapshot was taken: {error}") not in recording.failures:
            recording.failures.append(failure)
