"""Live checks: the operator's own commands, which judge the running system. No request ever starts one."""

import re
import sqlite3
import threading
import time

from gateway.logs import log_event
from gateway.monitor.child import Ending, run_check
from gateway.monitor.feature_map import MAP_NAME, Entry, live_finding, read_feature_map
from gateway.service import Service
from gateway.store import ledger
from gateway.store.baselines import dismissed_ids
from memory_doctor import Finding
from memory_doctor.checks.live import FEATURE_REGRESSED, MAP_INVALID, MAP_REFUSED
from memory_doctor.commands import PROGRAM
from memory_doctor.errors import StateError
from memory_doctor.models.base import Payload
from memory_doctor.scan.secrets import MASK, mask_secrets
from memory_doctor.text import iso_time, printable

DEADLINE_SECONDS = 120.0
_OUTPUT_LINES = 6
_LONGEST_LINE = 300
# The body of a private key whose first line has scrolled away.
_BARE_BASE64 = re.compile(r"^(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{60,}={0,2}\r?$", re.MULTILINE)


class LiveCheck(Payload):
    id: str
    behaviour: str
    ok: bool
    ending: str
    duration_ms: int


class LiveStatus(Payload):
    """`configured` says whether there is a feature map. `ranAt` is absent until the checks have run once."""

    configured: bool
    ok: bool
    ran_at: str | None = None
    checks: list[LiveCheck]
    findings: list[Finding]


def run_live_checks(
    service: Service, stop: threading.Event | None = None, seconds: float = DEADLINE_SECONDS
) -> LiveStatus:
    """In the map's order, one after another."""
    folder = service.config_path.parent
    features = read_feature_map(folder / MAP_NAME, service.every_agent)
    checks, findings = [], features.faults
    for entry in features.entries:
        began = time.monotonic()
        ending = run_check(
            entry.command, folder, service.environment.variables, seconds, stop or threading.Event()
        )
        duration = round(1000 * (time.monotonic() - began))
        behaviour, how = _tidy(entry.behaviour), _tidy(ending.how)
        checks.append(
            LiveCheck(id=entry.id, behaviour=behaviour, ok=ending.passed, ending=how, duration_ms=duration)
        )
        findings += [] if ending.passed else [_regression(entry, ending)]
    findings = [finding for finding in findings if finding.code not in service.settings.ignore]
    return LiveStatus(
        configured=features.exists,
        ok=not findings,
        ran_at=iso_time(time.time()),
        checks=checks,
        findings=findings,
    )


def save_results(connection: sqlite3.Connection, status: LiveStatus, now: float) -> None:
    connection.execute("REPLACE INTO live VALUES (1, ?)", (status.model_dump_json(exclude_none=True),))
    present = {finding.id: finding.model_copy for finding in status.findings}
    is_blind = any(finding.code in (MAP_INVALID.name, MAP_REFUSED.name) for finding in status.findings)
    seen = ledger.Observation(
        ledger.NO_AGENT, None, present, str, lambda code: is_blind and code == FEATURE_REGRESSED.name
    )
    ledger.record(connection, seen, now)


def run_and_save(service: Service) -> LiveStatus:
    """With verdicts applied. Where the store cannot take the results, they are returned all the same."""
    results = run_live_checks(service)
    try:
        with service.database.writing() as connection:
            save_results(connection, results, time.time())
    except StateError as error:
        log_event("pass_failed", part="saving the live results", cause=str(error))
        return results
    return last_results(service)


def last_results(service: Service) -> LiveStatus:
    with service.database.reading() as connection:
        row = connection.execute("SELECT results FROM live").fetchone()
        dismissed = dismissed_ids(connection)
    if row is None:
        configured = service.config_path.with_name(MAP_NAME).exists()
        return LiveStatus(configured=configured, ok=True, checks=[], findings=[])
    status = LiveStatus.model_validate_json(row[0])
    findings = [f.model_copy(update={"dismissed": f.id in dismissed or None}) for f in status.findings]
    return status.model_copy(update={"findings": findings, "ok": all(f.dismissed for f in findings)})


def _regression(entry: Entry, ending: Ending) -> Finding:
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
