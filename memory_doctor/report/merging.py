"""Joins the reports of several agents, so that what they share is said once."""

import os
from collections.abc import Mapping, Sequence
from functools import cache

from memory_doctor.models.inventory import Inventory, Prompt
from memory_doctor.models.report import Report
from memory_doctor.models.validation import Finding, Summary
from memory_doctor.report.same_faults import Seen, same_faults


def reported_once(reports: Sequence[Report]) -> list[Report]:
    """Leave a file's fault in one report, by preference of a host that loads it, and name all such hosts."""
    unloaded = [_never_loaded(each.inventory) for each in reports]

    def loads(each: Seen) -> bool:
        paths = {each.finding.path, *(at.path for at in each.finding.places or ())}
        return not paths <= unloaded[each.agent]

    found = [Seen(at, each) for at, report in enumerate(reports) for each in report.validation.findings]
    kept: dict[tuple[int, str], Finding] = {}
    for group in same_faults(sorted(found, key=lambda each: not loads(each))):
        concerned = sorted(each.agent for each in list(filter(loads, group)) or group)
        hosts = list(dict.fromkeys(reports[at].inventory.kind for at in concerned))
        at, finding = group[0]
        kept[at, finding.id] = finding.model_copy(update={"hosts": hosts}) if hosts[1:] else finding
    return [
        with_findings(
            report,
            [kept[at, each.id] for each in report.validation.findings if (at, each.id) in kept],
            report.validation.omitted,
        )
        for at, report in enumerate(reports)
    ]


def _never_loaded(inventory: Inventory) -> set[str | None]:
    return {each.path for each in inventory.sources or () if each.fate == "never"}


def with_findings(report: Report, findings: Sequence[Finding], omitted: Mapping[str, int]) -> Report:
    """The report with these findings in the place of its own, and counted anew."""
    validation, summary = report.validation, _counted(findings)
    if omitted:
        summary += validation.summary - _counted(validation.findings)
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


def _counted(findings: Sequence[Finding]) -> Summary:
    return Summary.of(each.severity for each in findings if not each.dismissed)
