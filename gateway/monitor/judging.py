"""Measures a finding, records a verdict on it, and writes a fix task for it."""

import time
from collections.abc import Sequence

from gateway.monitor import live
from gateway.service import Service
from gateway.store import ledger
from gateway.store.ledger import Sighting, Verdict
from memory_doctor import Agent, Finding
from memory_doctor.catalog import code_named
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.errors import DoctorError, NotFound
from memory_doctor.scan.secrets import mask_secrets
from memory_doctor.text import markdown_text, printable
from memory_doctor.wiki.body import fenced


def measure(service: Service, agents: Sequence[Agent], name: str) -> int:
    """How many findings have this id or code now, dismissed ones aside."""
    code = code_named(name.partition("/")[0])
    findings = live.run_and_save(service).findings if code.area == "live" else _observe(service, agents)
    matching = [finding for finding in findings if name in (finding.id, finding.code)]
    if "/" in name and not matching and _known(service, name).resolved_at is None:
        message = f"{name} could not be looked for: its check did not run, or its agent was not among these."
        raise DoctorError(printable(message), reason="not_checked")
    return sum(not finding.dismissed for finding in matching)


def give_verdict(
    service: Service, agents: Sequence[Agent], finding_id: str, verdict: Verdict, note: str, actor: str
) -> None:
    look_up(service, agents, finding_id)
    with service.database.writing() as connection:
        ledger.judge(connection, finding_id, verdict, printable(mask_secrets(note)), actor, time.time())


def look_up(service: Service, agents: Sequence[Agent], finding_id: str) -> Sighting:
    """With the finding as it stands now. `doctor` records nothing, so an id that it printed is new here."""
    if code_named(finding_id.partition("/")[0]).area == "live":
        findings = live.last_results(service).findings
    else:
        findings = _observe(service, agents)
    current = next((finding for finding in findings if finding.id == finding_id), None)
    sighting = _known(service, finding_id)
    return sighting.model_copy(update={"finding": current}) if current else sighting


def fix_task(sighting: Sighting, flags: Sequence[str]) -> str:
    """In Markdown. `flags` point a later command at the same settings and state."""
    finding, code = sighting.finding, code_named(sighting.finding.code)
    place = f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path
    facts = {
        "Agent": sighting.agent_id,
        "Severity": finding.severity,
        "Place": place,
        "First seen": sighting.first_seen,
        "Resolved": sighting.resolved_at,
        "Verdict": sighting.verdict,
        "Note": sighting.note,
    }
    sections = [
        f"# Fix {markdown_text(finding.id, keep='_')}\n",
        "".join(f"- {label}: {markdown_text(value, keep='_')}\n" for label, value in facts.items() if value),
        "## Evidence\n\n" + fenced("\n".join([finding.message, *(finding.evidence or ())])),
        f"## Why it matters\n\n{code.explanation}\n",
        f"## What to do\n\n{code.advice}\n" + ("" if code.area == "live" else f"\n{fenced(finding.fix)}"),
        "## Done when\n\nThis prints a count of 0:\n",
        fenced(str(Command.of(PROGRAM, "finding", "measure", finding.id, *flags))),
    ]
    return "\n".join(sections)


def _observe(service: Service, agents: Sequence[Agent]) -> list[Finding]:
    diagnoses = [service.diagnose(agent, run_git=True) for agent in agents]
    with service.database.writing() as connection:
        for diagnosis in diagnoses:
            ledger.record(connection, ledger.Observation.of(diagnosis), time.time())
    return [finding for diagnosis in diagnoses for finding in diagnosis.findings]


def _known(service: Service, finding_id: str) -> Sighting:
    with service.database.reading() as connection:
        sighting = ledger.sighting(connection, printable(finding_id))
    if sighting is None:
        code = finding_id.partition("/")[0]
        message = f"No finding {finding_id} has been seen. Measure the code {code} to count all of its kind."
        raise NotFound(printable(message), reason="unknown_finding")
    return sighting
