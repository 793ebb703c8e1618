"""Keeps track of which agents are there: when one went, and when it or its host came back."""

import os
from pathlib import Path

from gateway.installation import Installation
from gateway.store import finding_log, presence
from gateway.store.presence import Presence
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.gone import AGENT_MISSING
from memory_doctor.core.steps import CHECK_FAILED
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of, project_of


def record_present(installation: Installation, diagnosis: Diagnosis) -> None:
    """Record how and where a snapshot found its agent."""
    agent = diagnosis.agent
    before = _presence_of(installation, agent)
    after = before._replace(gone_since=None, is_recorded=True)
    if not installation.is_given_folders:
        after = after._replace(listed_as=agent.id)
    if os.path.isdir(agent.real_workspace):
        # A folder with no notes may be the bare mount point.
        has_notes = diagnosis.memory and diagnosis.memory.has_notes
        mount = _mount_point(agent.real_workspace) or (None if has_notes else before.mount)
        after = after._replace(accepted=False, mount=mount, repository=_repository_of(agent))
    _save(installation, agent, before, after)


def record_gone(installation: Installation, diagnosis: Diagnosis, now: float) -> None:
    """Record since when an agent has gone. Its files keep their last versions."""
    agent = diagnosis.agent
    before = _presence_of(installation, agent)
    # With nothing to report, all its notes are with other agents, which may rewrite them from now on.
    is_handed_over = not diagnosis.problems and installation.is_gone(agent.key)
    after = _listed(agent, before)._replace(
        gone_since=before.gone_since or now, accepted=before.accepted or is_handed_over
    )
    _save(installation, agent, before, after)


def record_accepted(installation: Installation, agent: Agent) -> None:
    before = _presence_of(installation, agent)
    _save(installation, agent, before, _listed(agent, before)._replace(accepted=True))


def record_restored(installation: Installation, agent: Agent) -> None:
    before = _presence_of(installation, agent)
    _save(installation, agent, before, _listed(agent, before)._replace(gone_since=None, accepted=False))


def ended(installation: Installation) -> list[finding_log.Outstanding]:
    """The findings that have ended with no agent left whose diagnosis would say so.

    They are about an agent whose folder is back or forgotten, or the stand-in of a host that is found again.
    """
    with installation.database.reading() as connection:
        absences = finding_log.outstanding(connection, AGENT_MISSING.name)
        failures = finding_log.outstanding(connection, CHECK_FAILED.name)
    failures = [each for each in failures if each.step.endswith(" discovery")]
    if not (absences or failures):
        return []
    agents = installation.every_agent()
    ids, keys = {agent.id for agent in agents}, {agent.key for agent in agents}
    return [
        *(
            each
            for each in absences
            if each.agent_key not in keys and not installation.is_gone(each.agent_key)
        ),
        *(each for each in failures if each.agent_id not in ids),
    ]


def _repository_of(agent: Agent) -> str | None:
    """The main checkout, where the agent's folder lies in a linked worktree of it."""
    disk, folder = Disk(), Path(agent.real_workspace)
    checkout = checkout_of(disk, folder) if agent.project_folder else None
    return str(main) if checkout and (main := project_of(disk, folder)) != checkout else None


def _mount_point(folder: str) -> str | None:
    path = Path(folder)
    return next((str(each) for each in (path, *path.parents)[:-1] if os.path.ismount(each)), None)


def _presence_of(installation: Installation, agent: Agent) -> Presence:
    with installation.database.reading() as connection:
        return presence.of(connection, agent.key)


def _listed(gone: Agent, known: Presence) -> Presence:
    """Keep an agent that had no such record among those that can be gone."""
    return known if known.is_recorded else known._replace(listed_as=gone.id)


def _save(installation: Installation, agent: Agent, before: Presence, after: Presence) -> None:
    if after != before:
        with installation.database.writing() as connection:
            presence.save(connection, agent.key, after)
