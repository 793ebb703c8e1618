"""Accepts reported losses, so that the present state is what later ones are judged against."""

import os
import time
from collections.abc import Sequence

from gateway.history import missing_agents, snapshots
from gateway.installation import Installation
from gateway.store import finding_log
from memory_doctor import Diagnosis
from memory_doctor.changes.findings import LINES_LOST, NOTE_MISSING, SHRUNK
from memory_doctor.changes.gone import AGENT_MISSING

CODES = frozenset(code.name for code in (AGENT_MISSING, LINES_LOST, NOTE_MISSING, SHRUNK))


def accept_findings(
    installation: Installation, diagnoses: Sequence[Diagnosis], ids: Sequence[str], note: str, actor: str
) -> list[str]:
    """Accept these findings, and return their ids with those of the other losses in the same files."""
    wanted, closed = set(ids), dict.fromkeys(ids)
    for diagnosis in diagnoses:
        losses = [each for each in diagnosis.identified if each.problem.code.name in CODES]
        paths = {each.problem.path for each in losses if each.id in wanted and each.problem.path}
        if not paths:
            continue
        agent = diagnosis.agent
        if agent.gone:
            missing_agents.record_accepted(installation, agent)
        else:
            snapshots.accept(installation, agent, [os.path.relpath(path, agent.workspace) for path in paths])
        closed |= dict.fromkeys(each.id for each in losses if each.problem.path in paths)
    with installation.database.writing() as connection:
        for finding_id in closed:
            finding_log.close_as_accepted(connection, finding_id, note, actor, time.time())
    return list(closed)
