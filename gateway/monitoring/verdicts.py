"""Lists and measures findings, looks up what is known of one, and records verdicts."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import get_args

from gateway.audit import actor_or_caller
from gateway.history import missing_agents, review
from gateway.installation import Installation
from gateway.models.findings import FindingRecord, Judged, OpenFindings, Verdict
from gateway.monitoring import live_checks as live
from gateway.store import finding_log, finding_records
from gateway.store.database import Transaction
from memory_doctor import Agent, Diagnosis, Finding
from memory_doctor.catalog import code_named
from memory_doctor.errors import DoctorError, InvalidInput, NotFound
from memory_doctor.report.findings import REVIEWED_CODES
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.terms import SEVERITIES
from memory_doctor.text import iso_time, printable
from repair_executor.audit.records import Actor


def measure(installation: Installation, agents: Sequence[Agent], name: str) -> int:
    code = code_named(name.partition("/")[0])
    if code.area == "live":
        status = live.run_and_save(installation)
        findings, was_checked = status.findings, live.was_checked(status, code.name)
    else:
        diagnoses = _observe(installation, agents, name)
        findings, was_checked = _findings_of(diagnoses), _was_checked(installation, diagnoses, code.name)
    matching = [finding for finding in findings if name in (finding.id, finding.code)]
    count = sum(not finding.dismissed for finding in matching)
    if "/" in name:
        was_checked = bool(matching) or _known(installation, name).resolved_at is not None
    if not count and not was_checked:
        raise _not_checked(name)
    return count


def give_verdict(
    installation: Installation,
    agents: Sequence[Agent],
    name: str,
    verdict: Verdict,
    note: str,
    actor: Actor | None,
) -> Judged:
    """Judge the finding with this id, or all of this code that are open. Dismissing a loss accepts it."""
    if verdict not in get_args(Verdict):
        raise InvalidInput(f"The verdicts are {get_args(Verdict)}.")
    code = code_named(name.partition("/")[0])
    note, who = printable(mask_secrets(note)), actor_or_caller(actor).name
    if code.area == "live":
        diagnoses, present = [], [finding.id for finding in live.last_results(installation).findings]
    else:
        diagnoses = _observe(installation, agents, name)
        present = [each.id for diagnosis in diagnoses for each in diagnosis.identified]
    ids = [each for each in present if name in (each, each.partition("/")[0])]
    if not ids and "/" not in name:
        raise NotFound(f"No finding of the code {code.name} is open.", reason="unknown_finding")
    if verdict == "dismissed" and code.name in REVIEWED_CODES:
        if not ids and _known(installation, name).resolved_at is None:
            raise _not_checked(name)
        kept = review.keep_findings(installation, diagnoses, ids or [name], note, actor_or_caller(actor))
        return Judged(kept.finding_ids, accepted=True, execution_id=kept.execution_id)
    ids = ids or [_known(installation, name).finding.id]
    with installation.database.writing() as connection:
        for finding_id in ids:
            finding_log.judge(connection, finding_id, verdict, note, who, time.time())
    return Judged(ids, accepted=False)


def list_open(installation: Installation, agents: Sequence[Agent], *, with_live: bool) -> OpenFindings:
    return list_standing(installation, _observe(installation, agents), with_live=with_live)


def list_standing(
    installation: Installation, diagnoses: Sequence[Diagnosis], *, with_live: bool
) -> OpenFindings:
    """List what these diagnoses found, and what is on record that they could not look for."""
    with installation.database.reading() as connection:
        items = finding_records.open_records(connection, [finding_log.NO_AGENT] if with_live else [])
        items += (record for diagnosis in diagnoses for record in _standing(connection, diagnosis))
    items.sort(key=lambda each: (SEVERITIES.index(each.finding.severity), each.first_seen, each.finding.id))
    listed = {each.finding.id for each in items}
    unlisted = (each for diagnosis in diagnoses for each in diagnosis.identified if each.id not in listed)
    return OpenFindings(
        items=items,
        omitted=Counter(each.problem.code.name for each in unlisted) or None,
        unread=sum(len(diagnosis.unread) for diagnosis in diagnoses) or None,
    )


def _standing(connection: Transaction, diagnosis: Diagnosis) -> Iterator[FindingRecord]:
    agent, present = diagnosis.agent, {each.id: each for each in diagnosis.identified}
    records = {each.finding.id: each for each in finding_records.open_records(connection, [agent.key])}
    ended = set(finding_log.ended(connection, finding_log.Observation.of(diagnosis)))
    for finding_id, record in records.items():
        if finding_id in present:
            yield record.model_copy(update={"finding": diagnosis.finding(present[finding_id])})
        # What else a gone agent had stays open in case it returns, but cannot be acted on until then.
        elif finding_id not in ended and not agent.gone:
            yield record
    for finding in diagnosis.validation.findings:
        if finding.id not in records:
            verdict: Verdict | None = "dismissed" if finding.dismissed else None
            now = iso_time(time.time())
            yield FindingRecord(finding=finding, agent_id=agent.id, first_seen=now, verdict=verdict)


def on_record(installation: Installation, agent: Agent, steps: Collection[str]) -> list[Finding]:
    with installation.database.reading() as connection:
        return finding_records.open_in_steps(connection, agent.key, steps)


def look_up(installation: Installation, agents: Sequence[Agent], finding_id: str) -> FindingRecord:
    """Return the finding's record. It diagnoses first, since `doctor` prints ids without recording them."""
    if code_named(finding_id.partition("/")[0]).area == "live":
        findings = live.last_results(installation).findings
    else:
        findings = _findings_of(_observe(installation, agents, finding_id))
    current = next((finding for finding in findings if finding.id == finding_id), None)
    record = _known(installation, finding_id)
    return record.model_copy(update={"finding": current}) if current else record


def _observe(
    installation: Installation, agents: Sequence[Agent], named: str | None = None
) -> list[Diagnosis]:
    """Diagnose the agents, and record which findings are present."""
    diagnoses = [installation.diagnose(agent, run_git=True) for agent in agents]
    ended = missing_agents.ended(installation)
    with installation.database.writing() as connection:
        finding_log.resolve(connection, [each.id for each in ended], time.time())
        for diagnosis in diagnoses:
            finding_log.record(connection, finding_log.Observation.of(diagnosis), time.time(), named)
    return diagnoses


def _not_checked(name: str) -> DoctorError:
    message = (
        f"{name} could not be looked for: its check did not run, a file could not be read, "
        "or its agent was not among these."
    )
    return DoctorError(printable(message), reason="not_checked")


def _findings_of(diagnoses: Sequence[Diagnosis]) -> list[Finding]:
    return [finding for diagnosis in diagnoses for finding in diagnosis.findings]


def _was_checked(installation: Installation, diagnoses: Sequence[Diagnosis], code: str) -> bool:
    """Whether a count of 0 for this code would be true, given diagnoses that have just been recorded.

    It would not be if an earlier finding had to stay open, or if a file that could hold one was not read.
    """
    if code.startswith("content.") and any(diagnosis.unread for diagnosis in diagnoses):
        return False
    with installation.database.reading() as connection:
        return not any(finding_log.is_any_open(connection, each.agent.key, code) for each in diagnoses)


def _known(installation: Installation, finding_id: str) -> FindingRecord:
    with installation.database.reading() as connection:
        record = finding_records.record(connection, printable(finding_id))
    if record is None:
        code = finding_id.partition("/")[0]
        message = f"No finding {finding_id} has been seen. Measure the code {code} to count all of its kind."
        raise NotFound(printable(message), reason="unknown_finding")
    return record
