"""Measures a finding, looks up what is known of it, and records a verdict on it."""

import time
from collections.abc import Sequence
from typing import get_args

from gateway.installation import Installation
from gateway.models.findings import Sighting, Verdict
from gateway.operations.audit import actor_or_caller
from gateway.operations.live import checks as live
from gateway.store import ledger
from memory_doctor import Agent, Diagnosis, Finding
from memory_doctor.catalog import code_named
from memory_doctor.errors import DoctorError, InvalidInput, NotFound
from memory_doctor.scan.secrets import mask_secrets
from memory_doctor.text import printable
from repair_executor import Actor


def measure(installation: Installation, agents: Sequence[Agent], name: str) -> int:
    code = code_named(name.partition("/")[0])
    if code.area == "live":
        status = live.run_and_save(installation)
        findings, was_checked = status.findings, live.was_checked(status, code.name)
    else:
        diagnoses = _observe(installation, agents)
        findings, was_checked = _findings_of(diagnoses), _was_checked(installation, diagnoses, code.name)
    matching = [finding for finding in findings if name in (finding.id, finding.code)]
    count = sum(not finding.dismissed for finding in matching)
    if "/" in name:
        was_checked = bool(matching) or _known(installation, name).resolved_at is not None
    if not count and not was_checked:
        message = (
            f"{name} could not be looked for: its check did not run, a file could not be read, "
            "or its agent was not among these."
        )
        raise DoctorError(printable(message), reason="not_checked")
    return count


def give_verdict(
    installation: Installation,
    agents: Sequence[Agent],
    finding_id: str,
    verdict: Verdict,
    note: str,
    actor: Actor | None,
) -> None:
    if verdict not in get_args(Verdict):
        raise InvalidInput(f"The verdicts are {get_args(Verdict)}.")
    look_up(installation, agents, finding_id)
    with installation.database.writing() as connection:
        ledger.judge(
            connection,
            finding_id,
            verdict,
            printable(mask_secrets(note)),
            actor_or_caller(actor).name,
            time.time(),
        )


def look_up(installation: Installation, agents: Sequence[Agent], finding_id: str) -> Sighting:
    """Return the finding's record. It diagnoses first, since `doctor` prints ids without recording them."""
    if code_named(finding_id.partition("/")[0]).area == "live":
        findings = live.last_results(installation).findings
    else:
        findings = _findings_of(_observe(installation, agents))
    current = next((finding for finding in findings if finding.id == finding_id), None)
    sighting = _known(installation, finding_id)
    return sighting.model_copy(update={"finding": current}) if current else sighting


def _observe(installation: Installation, agents: Sequence[Agent]) -> list[Diagnosis]:
    """Diagnose the agents, and record which findings are present."""
    diagnoses = [installation.diagnose(agent, run_git=True) for agent in agents]
    with installation.database.writing() as connection:
        for diagnosis in diagnoses:
            ledger.record(connection, ledger.Observation.of(diagnosis), time.time())
    return diagnoses


def _findings_of(diagnoses: Sequence[Diagnosis]) -> list[Finding]:
    return [finding for diagnosis in diagnoses for finding in diagnosis.findings]


def _was_checked(installation: Installation, diagnoses: Sequence[Diagnosis], code: str) -> bool:
    """Whether a count of 0 for this code would be true, given diagnoses that have just been recorded.

    It would not be if an earlier finding had to stay open, or if a file that could hold one was not read.
    """
    if code.startswith("content.") and any(diagnosis.unread for diagnosis in diagnoses):
        return False
    with installation.database.reading() as connection:
        return not any(ledger.is_any_open(connection, each.agent.key, code) for each in diagnoses)


def _known(installation: Installation, finding_id: str) -> Sighting:
    with installation.database.reading() as connection:
        sighting = ledger.sighting(connection, printable(finding_id))
    if sighting is None:
        code = finding_id.partition("/")[0]
        message = f"No finding {finding_id} has been seen. Measure the code {code} to count all of its kind."
        raise NotFound(printable(message), reason="unknown_finding")
    return sighting
