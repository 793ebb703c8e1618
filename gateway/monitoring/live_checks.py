"""Runs the checks of the feature map, and keeps their results."""

import re
import threading
import time

from gateway.installation import Installation
from gateway.logs import log_event
from gateway.models.findings import MAP_NAME, LiveCheck, LiveStatus
from gateway.monitoring.feature_map import Entry, live_finding, read_feature_map
from gateway.monitoring.live_process import CheckResult, run_check
from gateway.store import finding_log, passes
from gateway.store.database import Transaction
from memory_doctor import Finding
from memory_doctor.checks.live import FEATURE_REGRESSED, MAP_INVALID, MAP_REFUSED
from memory_doctor.commands import PROGRAM
from memory_doctor.errors import StateError
from memory_doctor.secrets.detect import MASK, mask_secrets
from memory_doctor.text import iso_time, printable

DEADLINE_SECONDS = 120.0
_OUTPUT_LINES = 6
_LONGEST_LINE = 300
# The body of a private key whose first line has scrolled away.
_BARE_BASE64 = re.compile(r"^(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{60,}={0,2}\r?$", re.MULTILINE)


def run_live_checks(
    installation: Installation, stop: threading.Event | None = None, seconds: float = DEADLINE_SECONDS
) -> LiveStatus:
    """Run the checks one after another, in the map's order, and save nothing."""
    folder = installation.config_path.parent
    features = read_feature_map(folder / MAP_NAME, installation.every_agent)
    checks, findings = [], features.faults
    for entry in features.entries:
        began = time.monotonic()
        ending = run_check(
            entry.command, folder, installation.environment.variables, seconds, stop or threading.Event()
        )
        duration = round(1000 * (time.monotonic() - began))
        behaviour, how = _tidy(entry.behaviour), _tidy(ending.how)
        checks.append(
            LiveCheck(id=entry.id, behaviour=behaviour, ok=ending.passed, ending=how, duration_ms=duration)
        )
        findings += [] if ending.passed else [_regression(entry, ending)]
    findings = [finding for finding in findings if finding.code not in installation.settings.ignore]
    return LiveStatus(
        configured=features.exists,
        ok=not findings,
        ran_at=iso_time(time.time()),
        checks=checks,
        findings=findings,
    )


def save_results(connection: Transaction, status: LiveStatus, now: float) -> None:
    passes.save_live(connection, status)
    # A live finding's step is its code.
    present = {each.id: finding_log.Seen.of(each.model_dump(), each.code) for each in status.findings}
    seen = finding_log.Observation(
        finding_log.NO_AGENT, None, present, lambda code, _: was_checked(status, code)
    )
    finding_log.record(connection, seen, now)


def was_checked(status: LiveStatus, code: str) -> bool:
    """Whether this run could have found the code. No regression is found while the map is unusable."""
    is_map_unusable = any(finding.code in (MAP_INVALID.name, MAP_REFUSED.name) for finding in status.findings)
    return not (is_map_unusable and code == FEATURE_REGRESSED.name)


def run_and_save(installation: Installation) -> LiveStatus:
    """Run the checks, save the results, and return them with verdicts applied, or without if unsaved."""
    results = run_live_checks(installation)
    try:
        with installation.database.writing() as connection:
            save_results(connection, results, time.time())
    except StateError as error:
        log_event("pass_failed", part="saving the live results", cause=str(error))
        return results
    return last_results(installation)


def last_results(installation: Installation, seconds: float | None = None) -> LiveStatus:
    with installation.database.reading(seconds) as connection:
        status = passes.last_live(connection)
        dismissed = finding_log.dismissed_ids(connection)
    if status is None:
        configured = installation.config_path.with_name(MAP_NAME).exists()
        return LiveStatus(configured=configured, ok=True, checks=[], findings=[])
    findings = [f.model_copy(update={"dismissed": f.id in dismissed or None}) for f in status.findings]
    return status.model_copy(update={"findings": findings, "ok": all(f.dismissed for f in findings)})


def _regression(entry: Entry, ending: CheckResult) -> Finding:
    lines = [
        line for line in _BARE_BASE64.sub(MASK, mask_secrets(ending.output)).splitlines() if line.strip()
    ]
    evidence = [
        *(printable(mask_secrets(line)) for line in entry.provenance),
        f"live check {_tidy(' '.join(entry.command))} {_tidy(ending.how)}",
        *(f"output: {_tidy(line)}" for line in lines[-_OUTPUT_LINES:]),
    ]
    message = f"feature {entry.id} regressed: {_tidy(entry.behaviour)}"
    fix = [PROGRAM, "finding", "task", f"{FEATURE_REGRESSED.name}/{entry.id}"]
    return live_finding(FEATURE_REGRESSED, entry.id, message, evidence=evidence, fix=fix)


def _tidy(text: str) -> str:
    return printable(" ".join(mask_secrets(text).split()))[:_LONGEST_LINE]
