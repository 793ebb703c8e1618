"""Writes the task that `finding task` prints."""

from collections.abc import Sequence

from gateway.models.findings import FindingRecord
from memory_doctor.catalog import code_named
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.text import markdown_text
from memory_doctor.wiki.body import fenced


def fix_task(record: FindingRecord, flags: Sequence[str]) -> str:
    """Write the task in Markdown. `flags` point a later command at the same settings and state."""
    finding, code = record.finding, code_named(record.finding.code)
    place = f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path
    facts = {
        "Agent": record.agent_id,
        "Severity": finding.severity,
        "Place": place,
        "First seen": record.first_seen,
        "Resolved": record.resolved_at,
        "Verdict": record.verdict,
        "Note": record.note,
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
