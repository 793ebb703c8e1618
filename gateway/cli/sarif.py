"""Reports as a SARIF 2.1.0 log, for code-scanning tools."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memory_doctor import Finding, Report, __version__
from memory_doctor.catalog import all_codes
from memory_doctor.files.fence import is_within

_LEVELS = {"error": "error", "warn": "warning", "info": "note"}


def sarif_log(reports: Sequence[Report], base: str | None = None) -> dict[str, Any]:
    """The log, with paths relative to `base`, by default the working directory.

    Dismissed findings are left out: GitHub ignores a suppression, and would open an alert for each.
    """
    standing = [
        (report, each) for report in reports for each in report.validation.findings if not each.dismissed
    ]
    raised = {finding.code for _, finding in standing}
    rules = [
        {
            "id": code.name,
            "shortDescription": {"text": code.explanation.partition(". ")[0].removesuffix(".") + "."},
            "fullDescription": {"text": code.explanation},
            "help": {"text": code.advice},
            "defaultConfiguration": {"level": _LEVELS[code.severity]},
        }
        for code in all_codes()
        if code.name in raised
    ]
    run = {
        "tool": {"driver": {"name": "memory-doctor", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": _notices(reports)}],
        "results": [_result(report, finding, base or os.getcwd()) for report, finding in standing],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(report: Report, finding: Finding, base: str) -> dict[str, Any]:
    path = finding.path if finding.path and finding.path.startswith("/") else None
    location: dict[str, Any] = {
        "artifactLocation": {"uri": _uri(path or report.inventory.workspace.path, base)}
    }
    if path and finding.line:
        location["region"] = {"startLine": finding.line}
        location["region"] |= {"snippet": {"text": finding.excerpt}} if finding.excerpt else {}
    return {
        "ruleId": finding.code,
        "level": _LEVELS.get(finding.severity, "warning"),
        "message": {"text": _plain(finding.message)},
        "locations": [{"physicalLocation": location}],
        # GitHub reads only the second. As an id, it outlasts an edit of the line.
        "partialFingerprints": {
            "findingId/v1": finding.id,
            "primaryLocationLineHash": f"{finding.id.rpartition('/')[2]}:1",
        },
        "properties": {"agentId": report.agent_id, "fix": finding.fix},
    }


def _notices(reports: Sequence[Report]) -> list[dict[str, Any]]:
    texts = []
    for report in reports:
        validation = report.validation
        texts += [
            f"{report.agent_id}: {c.name} was skipped: {c.reason}" for c in validation.checked if c.reason
        ]
        texts += [
            f"{report.agent_id}: {n} more of {code} are not listed" for code, n in validation.omitted.items()
        ]
        texts += [f"{report.agent_id}: {path} was not checked" for path in report.inventory.not_checked or ()]
    return [{"level": "note", "message": {"text": _plain(text)}} for text in texts]


def _plain(text: str) -> str:
    """Escape brackets that would make a link in a SARIF message."""
    return text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text


def _uri(path: str, base: str) -> str:
    """Make a path's URI. Under the base it is relative, as code-scanning services want."""
    return quote(os.path.relpath(path, base)) if is_within(path, base) else Path(path).as_uri()
