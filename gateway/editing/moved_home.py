"""The cure of a home folder that has moved: copies each memory to where it loads, and hands over history."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from gateway.diagnoses.moved_home import in_home, rehomed
from gateway.editing.apply import Outcome
from gateway.history import missing_agents, review
from gateway.history.recording import snapshot_lock
from gateway.installation import Installation
from gateway.store import handover, presence, snapshots
from gateway.store.copies import Copies
from gateway.store.manifests import Manifests
from memory_doctor import Agent
from memory_doctor.core.agent import MovedHome
from memory_doctor.core.baseline import path_named
from memory_doctor.discovery.agents import discovery_disk
from memory_doctor.discovery.neighbours import with_neighbours
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import Actor


def successor_of(installation: Installation, memory: Agent) -> Agent:
    """The agent that starts in the memory's project now, with that memory as its former home."""
    assert memory.moved_to
    homes = ((memory.workspace, "its memory in the former home folder"),)
    agent = replace(memory.moved_to, former_homes=homes)
    return with_neighbours([agent], discovery_disk(installation.environment))[0]


def mark_carried(installation: Installation, memory: Agent, outcome: Outcome | None) -> None:
    """Record that a memory's notes are with its successor, until the edit that copied them is undone."""
    if outcome and outcome.edit_id:
        record = review.record_of(installation, outcome.edit_id) or review.ReviewRecord()
        kept = {memory.key: review.KeptFiles(agent_id=memory.id, paths=[], has_gone=True)}
        review.save_record(installation, outcome.edit_id, record.model_copy(update={"kept": kept}))
    missing_agents.record_accepted(installation, memory)


def carry_history(installation: Installation, home: MovedHome, waiting: Sequence[Agent]) -> int:
    """Hand each history over, except those of the memories that are still `waiting`. Returns how many."""
    carried, found = 0, installation.every_agent()
    memories = {each.workspace: each for each in found if each.moved_to}
    for key, old in home.histories:
        with installation.database.writing() as connection:
            Manifests(installation.state_dir).catch_up(connection, key, time.time())
            identity = snapshots.identity_of(connection, key)
            former = identity and presence.as_gone(key, identity, presence.of(connection, key)).agent
        if former is None:
            continue
        agent = rehomed(former, old, home.workspace)
        if memory := memories.get(agent.workspace):
            if memory.key in {each.key for each in waiting}:
                continue
            agent = successor_of(installation, memory)
        _hand_over(installation, former, _as_found(installation, agent, found), old)
        carried += 1
    return carried


def _as_found(installation: Installation, agent: Agent, found: Sequence[Agent]) -> Agent:
    """The agent that discovery finds in that place, whose key can rest on its project's path as well."""
    here = [*found, *(installation.agents_starting_in(agent.kind, agent.project) if agent.project else ())]
    place = (agent.kind, agent.real_workspace, agent.project)
    alike = (
        each for each in here if each.partition and (each.kind, each.real_workspace, each.project) == place
    )
    return next((each for each in here if each.key == agent.key), None) or next(alike, agent)


def _hand_over(installation: Installation, former: Agent, agent: Agent, old: Path) -> None:
    manifests, home = Manifests(installation.state_dir), installation.environment.home

    def renamed(name: str) -> str:
        if not name.startswith("../"):
            return name
        return os.path.relpath(in_home(path_named(former.workspace, name), old, home), agent.workspace)

    with ExitStack() as stack:
        for key in sorted((former.key, agent.key)):
            stack.enter_context(snapshot_lock(installation, key))
        with installation.database.writing() as connection:
            manifests.catch_up(connection, agent.key, time.time())
            before = presence.of(connection, former.key)
            snapshots.mark_seen(connection, agent.key, snapshots.Identity.of(agent), time.time())
            if not presence.of(connection, agent.key).is_recorded:
                known = presence.Presence(before.listed_as and agent.id, accepted=before.accepted)
                presence.save(connection, agent.key, known)
            handover.hand_over(connection, Copies(installation.state_dir), former.key, agent.key, renamed)
            snapshots.revise(connection, agent.key)
            # Without a manifest the store is right, whichever way a kill leaves this transaction.
            manifests.erase(former.key)
            manifests.erase(agent.key)
        with installation.database.writing() as connection:
            manifests.rewrite(connection, agent.key)
    AuditLog(installation.state_dir).append(
        Actor.local(), "history.carry", "success", agent_id=agent.id, targets=[str(former.workspace)]
    )
