"""Joins the reports of several agents, so that what they share is said once."""

import os
from collections.abc import Mapping, Sequence
from functools import cache

from memory_doctor.models.inventory import Inventory, Prompt
from memory_doctor.models.report import Report
from memory_doctor.models.validation import Finding, Summary


def reported_once(reports: Sequence[Report]) -> list[Report]:
    """Leave a file's fault only in the first report that has it, with the hosts that it concerns."""
    kinds: dict[object, list[str]] = {}
    kept = []
    for report in reports:
        keys = [_fault(finding) for finding in report.validation.findings]
        kept.append(
            [
                (key, each)
                for key, each in zip(keys, report.validation.findings, strict=True)
                if key not in kinds
            ]
        )
        for key in keys:
            kinds.setdefault(key, []).append(report.inventory.kind)

    def with_hosts(key: object, finding: Finding) -> Finding:
        hosts = list(dict.fromkeys(kinds[key]))
        return finding.model_copy(update={"hosts": hosts}) if len(hosts) > 1 else finding

    return [
        with_findings(report, [with_hosts(*each) for each in own], report.validation.omitted)
        for report, own in zip(reports, kept, strict=True)
    ]


def with_findings(report: Report, findings: Sequence[Finding], omitted: Mapping[str, int]) -> Report:
    """The report with these findings in the place of its own, and counted anew."""
    validation, summary = report.validation, _counted(findings)
    if omitted:
        before = _counted(validation.findings)
        summary += Summary(**{name: getattr(validation.summary, name) - count for name, count in before})
    update = {
        "findings": list(findings),
        "summary": summary,
        "ok": not summary.errors,
        "omitted": dict(omitted),
    }
    return report.model_copy(update={"validation": validation.model_copy(update=update)})


def checked_by_none(reports: Sequence[Report]) -> list[Report]:
    """Leave under `notChecked` only the files that none of these agents has among its sources."""
    left = unchecked_among([each.inventory for each in reports])
    return [
        report.model_copy(
            update={"inventory": report.inventory.model_copy(update={"not_checked": own or None})}
        )
        for report, own in zip(reports, left, strict=True)
    ]


def unchecked_among(agents: Sequence[Inventory | Prompt]) -> list[list[str]]:
    """For each agent, those of its unchecked files that no other agent has checked."""
    if not any(each.not_checked for each in agents):
        return [[] for _ in agents]
    real = cache(os.path.realpath)
    checked = {
        real(file.path)
        for agent in agents
        for file in (*(agent.sources or ()), *(agent.skills or ()))
        if file.path not in (agent.not_checked or ())
    }
    return [[path for path in each.not_checked or () if real(path) not in checked] for each in agents]


def _fault(finding: Finding) -> object:
    """Equal for two agents' findings of one fault, also where they reach its file under two names."""
    if not (finding.path and finding.path.startswith("/")) or finding.dismissed or finding.area == "history":
        return id(finding)
    return finding.code, finding.severity, os.path.realpath(finding.path), finding.line, finding.message


def _counted(findings: Sequence[Finding]) -> Summary:
    return Summary.of(each.severity for each in findings if not each.dismissed)
