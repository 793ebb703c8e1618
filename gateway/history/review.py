"""Keeps changes: moves each file's reviewed version up to its present text, which ends its losses."""

import time
from collections.abc import Iterable, Mapping, Sequence

from gateway.history import missing_agents
from gateway.history.recording import record_locked, snapshot_lock
from gateway.installation import Installation
from gateway.store import finding_log, losses, snapshots, versions
from gateway.store.database import Transaction
from gateway.store.manifests import Manifests
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.findings import LOSS_CODES, PROTECTED_CHANGED
from memory_doctor.changes.gone import AGENT_MISSING
from memory_doctor.core.baseline import path_named
from memory_doctor.report.findings import Identified

# The findings that a review ends.
CODES = frozenset(code.name for code in (AGENT_MISSING, PROTECTED_CHANGED, *LOSS_CODES.values()))


def keep(installation: Installation, agent: Agent, seen: Mapping[str, str | None]) -> dict[str, int]:
    """Keep the changes of those files that still have the hash that was `seen`, which is None for no file.

    Returns their former reviewed versions, for `reopen`.
    """
    with snapshot_lock(installation, agent.key):
        record_locked(installation, agent, None, run_git=False)
        with installation.database.writing() as connection:
            now = {name: each.sha256 for name, each in versions.present(connection, agent.key).items()}
            before = losses.reviewed(connection, agent.key)
            kept = {name: before[name] for name in seen if name in before and now.get(name) == seen[name]}
            losses.mark_reviewed(connection, agent.key, kept)
            _publish(installation, connection, agent.key, kept)
    return kept


def reopen(installation: Installation, key: str, reviewed: Mapping[str, int]) -> None:
    """Take back a `keep`, so that these files' changes await review again."""
    with snapshot_lock(installation, key), installation.database.writing() as connection:
        Manifests(installation.state_dir).catch_up(connection, key, time.time())
        for name, seq in reviewed.items():
            losses.await_review(connection, key, name, seq)
        _publish(installation, connection, key, reviewed)


def keep_findings(
    installation: Installation, diagnoses: Sequence[Diagnosis], ids: Sequence[str], note: str, actor: str
) -> list[str]:
    """Keep the changes behind these findings, and return their ids with those of the others that end too."""
    closed = dict.fromkeys(ids)
    for diagnosis in diagnoses:
        findings = [each for each in diagnosis.identified if each.problem.code.name in CODES]
        paths = {path for each in findings if each.id in ids for path in paths_of(each)}
        if paths and diagnosis.agent.gone:
            missing_agents.record_accepted(installation, diagnosis.agent)
        elif paths and diagnosis.history:
            hashes = {each.name: each.facts.sha256 for each in diagnosis.facts.versioned if each.facts}
            workspace, unreviewed = diagnosis.agent.workspace, diagnosis.history.unreviewed
            names = (name for name in unreviewed if str(path_named(workspace, name)) in paths)
            keep(installation, diagnosis.agent, {name: hashes.get(name) for name in names})
        closed |= dict.fromkeys(each.id for each in findings if paths_of(each) <= paths)
    with installation.database.writing() as connection:
        for finding_id in closed:
            finding_log.close_as_accepted(connection, finding_id, note, actor, time.time())
    return list(closed)


def paths_of(finding: Identified) -> set[str]:
    return {str(path) for path, _ in finding.problem.places} or {str(finding.problem.path)}


def _publish(installation: Installation, connection: Transaction, key: str, names: Iterable[str]) -> None:
    snapshots.revise(connection, key)
    Manifests(installation.state_dir).extend(connection, key, versions.newest_seq(connection, key), names)
