"""The report for a terminal. Every string in a payload is already safe to print."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby

from gateway.cli.output import styled
from memory_doctor import Finding, Inventory, Report, Validation
from memory_doctor.checks.load import UNIT_NAMES
from memory_doctor.models.inventory import LoadEntry
from memory_doctor.models.validation import Severity, Summary
from memory_doctor.text import counted, printable

_HEADINGS: dict[Severity, tuple[str, str]] = {
    "error": ("Errors", "red"),
    "warn": ("Warnings", "yellow"),
    "info": ("Info", "cyan"),
}
_BAR_CELLS = 24


def report_lines(reports: Sequence[Report]) -> Iterator[str]:
    """Yield the report's lines, with the worst agents last. Among several, a healthy agent takes one line."""
    brief = [report for report in reports if len(reports) > 1 and _is_healthy(report.validation.summary)]
    yield from map(_one_line, brief)
    yield from [""] if brief else []
    detailed = [report for report in reports if not any(report is other for other in brief)]
    for report in sorted(detailed, key=lambda report: report.validation.summary.errors > 0):
        yield from _agent_lines(report)
    yield _verdict([report.validation.summary for report in reports])


def finding_lines(findings: Sequence[Finding], workspace: str | None = None) -> Iterator[str]:
    for severity, group in groupby(findings, key=lambda finding: finding.severity):
        heading, colour = _HEADINGS[severity]
        yield f"  {styled(heading, colour, bold=True)}"
        for finding in group:
            yield from _finding(finding, workspace, colour)
        yield ""


def _is_healthy(summary: Summary) -> bool:
    return not summary.errors and not summary.warnings


def _one_line(report: Report) -> str:
    notes, info = report.inventory.notes, report.validation.summary.info
    facts = [counted(notes.count, "note")] if notes and notes.count else []
    facts += [f"{info:,} info"] if info else []
    return f"{styled('ok', 'green')}  {report.agent_id}  {styled(', '.join(facts), dim=True)}".rstrip()


def _agent_lines(report: Report) -> Iterator[str]:
    inventory, validation = report.inventory, report.validation
    yield f"{styled(report.agent_id, bold=True)}  {styled(', '.join(_facts(inventory)), dim=True)}"
    yield styled(inventory.workspace.path, dim=True)
    yield ""
    if inventory.load:
        width = max(len(os.path.basename(load.path)) for load in inventory.load)
        yield from (f"  {os.path.basename(load.path):{width}}  {_load(load)}" for load in inventory.load)
        yield ""
    yield from finding_lines(validation.findings, inventory.workspace.path)
    yield from _coverage(validation)
    yield ""


def _facts(inventory: Inventory) -> Iterator[str]:
    yield inventory.kind
    if inventory.notes:
        yield counted(inventory.notes.count, "note")
    if inventory.records:
        yield counted(sum(inventory.records.values()), "record")
    if inventory.backend and (coverage := inventory.backend.coverage):
        yield f"{coverage.current:,} of {coverage.notes:,} current in the index"


def _load(load: LoadEntry) -> str:
    if load.refused:
        return f"{styled('x' * _BAR_CELLS, 'red')}  refused by the host"
    words = f"{load.size:,} of {load.limit:,} {UNIT_NAMES[load.unit]}{' (assumed)' if load.assumed else ''}"
    if load.lost_lines:
        words += styled(", lines {}-{} lost".format(*load.lost_lines), "red")
    elif load.size > load.limit:
        words += styled(", full", "red")
    return f"{_bar(load)}  {words}"


def _bar(load: LoadEntry) -> str:
    """Draw a file's size against its limit, with the lost part where it falls in the file."""
    scale = _BAR_CELLS / max(load.size, load.limit, 1)
    filled = max(round(load.size * scale), min(load.size, 1))
    if not load.lost_lines:
        return styled("█" * filled, "red" if load.size > load.limit else "green") + styled(
            "·" * (_BAR_CELLS - filled), dim=True
        )
    lost = max(1, round((load.size - load.loaded) * scale))
    head = min(round((load.lost_from or 0) * scale), _BAR_CELLS - lost)
    return (
        styled("█" * head, "green")
        + styled("x" * lost, "red")
        + styled("█" * (_BAR_CELLS - head - lost), "green")
    )


def _finding(finding: Finding, workspace: str | None, colour: str) -> Iterator[str]:
    place = (finding.path or "").removeprefix(f"{workspace}/") + (f":{finding.line}" if finding.line else "")
    name, _, rest = finding.id.partition("/")
    title = styled(name, colour) + styled(f"/{rest}", dim=True)
    parts = (title, "" if place == workspace else place, "(dismissed)" if finding.dismissed else "")
    yield "    " + "  ".join(filter(None, parts))
    yield f"      {finding.message}"
    yield from (f"      {line}" for line in finding.evidence or ())
    yield from (f"      > {printable(line)}" for line in (finding.excerpt or "").splitlines())
    yield from (f"      cut off: {heading}" for heading in finding.cut_headings or ())
    yield f"      {styled('$', dim=True)} {finding.fix}"


def _coverage(validation: Validation) -> Iterator[str]:
    for code, number in validation.omitted.items():
        yield f"  Not listed: {number:,} more of {code}"
    ran = [check.name for check in validation.checked if check.status == "ran"]
    yield styled(f"  Checked: {', '.join(ran) or 'nothing'}", dim=True)
    skipped: dict[str | None, list[str]] = {}
    for check in validation.checked:
        if check.status == "skipped":
            skipped.setdefault(check.reason, []).append(check.name)
    for reason, names in skipped.items():
        yield styled(f"  Skipped: {', '.join(names)} ({reason})", dim=True)


def _verdict(summaries: Sequence[Summary]) -> str:
    total = Summary(
        **{field: sum(getattr(each, field) for each in summaries) for field in Summary.model_fields}
    )
    unwell = sum(not _is_healthy(each) for each in summaries)
    agents = counted(len(summaries), "agent")
    if not unwell:
        return f"{styled('Healthy', 'green', bold=True)}: {agents}, {total.in_words()}."
    verdict = styled("Needs attention", "red" if total.errors else "yellow", bold=True)
    return f"{verdict}: {unwell:,} of {agents}, {total.in_words()}."
