"""Builds the answer of `doctor.memory.overview` from what is already known. It waits for no scan."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from gateway.diagnoses.latest import LatestSummaries, LatestSummary
from gateway.models.history import Pass
from gateway.models.overview import AgentOverview, LiveOutcome, Overview, TrendPoint
from gateway.server.rpc.rescans import Rescans
from gateway.service import Service
from memory_doctor import Agent, DoctorError, Finding
from memory_doctor.core.redaction import shown
from memory_doctor.models.inventory import NoteTotals
from memory_doctor.models.validation import Summary
from memory_doctor.report.same_faults import Seen, same_faults
from memory_doctor.text import iso_time

_TREND_POINTS = 12
_TREND_SECONDS = 15.0
# A pass's figures are shown only if they are this much newer than a request's. The two can differ, and
# the overview would otherwise flip between them.
_PREFER_REQUEST_SECONDS = 60.0


@dataclass(frozen=True)
class _RecentPasses:
    """What the store says of an agent's passes. `read_at` is on the monotonic clock."""

    last: Pass | None
    trend: list[TrendPoint]
    read_at: float


class Overviews:
    def __init__(self, service: Service, summaries: LatestSummaries) -> None:
        self._service, self._summaries = service, summaries
        self.rescans = Rescans(service.start_diagnosis)
        self._recent: dict[str, _RecentPasses] = {}

    def of(self, agents: Sequence[Agent], command_prefix: str, *, with_live: bool) -> Overview:
        # Asked before the figures are taken, as a scan may end between the two.
        behind = {agent.id for agent in agents if self.rescans.is_behind(agent)}
        stored: dict[str, str] = {}
        live = None
        with suppress(DoctorError):  # a store that cannot be read is among each agent's findings
            self._read_recent(agents)
            stored = self._service.revisions()
        with suppress(DoctorError):
            live = self._live() if with_live else None
        rows = [self._row(agent, stored.get(agent.key, "")) for agent in agents]
        summary, pending = self._total(agents, rows), sum(row.summary is None for row in rows)
        return Overview(
            ok=bool(rows) and not (summary.errors or pending or (live and live.failed)),
            stale=any(row.summary for agent, row in zip(agents, rows, strict=True) if agent.id in behind),
            summary=summary,
            agents=rows,
            pending=pending,
            live=live,
            at=iso_time(time.time()),
            command_prefix=command_prefix,
        )

    def _total(self, agents: Sequence[Agent], rows: Sequence[AgentOverview]) -> Summary:
        """Sum up as the command line's last line does."""
        latest = filter(None, map(self._latest, agents))
        seen = [Seen(at, finding) for at, each in enumerate(latest) for finding in each.findings]
        repeats = Summary.of(each.finding.severity for group in same_faults(seen) for each in group[1:])
        return sum((row.summary for row in rows if row.summary), Summary.of(())) - repeats

    def _read_recent(self, agents: Sequence[Agent]) -> None:
        now = time.monotonic()
        due = [a for a in agents if not (p := self._recent.get(a.key)) or now - p.read_at > _TREND_SECONDS]
        for key, passes in self._service.recent_passes(due, _TREND_POINTS).items():
            trend = [TrendPoint(at=each.at, summary=each.summary) for each in reversed(passes)]
            self._recent[key] = _RecentPasses(next(iter(passes), None), trend, now)

    def _live(self) -> LiveOutcome | None:
        """The outcome of the last run. An entry of the feature map that cannot be run counts as failed."""
        status = self._service.live_status()
        if not status.configured or (status.ok and not status.checks):
            return None
        passed = sum(check.ok for check in status.checks)
        failed = max(len(status.checks) - passed, 0 if status.ok else len(status.findings))
        return LiveOutcome(failed=failed, total=passed + failed)

    def _row(self, agent: Agent, stored_revision: str) -> AgentOverview:
        latest, recent = self._latest(agent), self._recent.get(agent.key)
        known: dict[str, object] = {}
        if latest:
            recorded = self._recorded(agent, latest.deferred)
            has_timer = bool(self._service.settings.monitor.interval_seconds and recent and recent.last)
            state = f"{latest.digest} {stored_revision} {recorded} {has_timer}"
            known = {
                "summary": latest.status.summary
                + Summary.of(f.severity for f in recorded if not f.dismissed),
                "recorded_findings": recorded or None,
                "partly_checked": bool(latest.deferred and not has_timer) or None,
                "notes": latest.notes,
                "watched": latest.watched,
                "tokens": latest.tokens,
                "unreviewed": latest.changes and latest.changes.unreviewed,
                "accidents": latest.changes and latest.changes.accidents,
                "checked_at": latest.status.checked_at,
                "revision": hashlib.sha256(state.encode()).hexdigest()[:16],
            }
        elif recent and (last := recent.last):
            notes = None if last.notes is None else NoteTotals(count=last.notes, bytes=last.bytes or 0)
            known = {"summary": last.summary, "notes": notes, "checked_at": last.at}
        row = AgentOverview(
            agent_id=agent.id,
            name=agent.name or agent.id,
            kind=agent.kind,
            project=shown(str(agent.project_folder)) if agent.project_folder else None,
            gone=agent.gone or None,
            trend=recent.trend if recent and recent.trend else None,
        )
        return row.model_copy(update=known)

    def _latest(self, agent: Agent) -> LatestSummary | None:
        requested, timed = self._summaries.of(agent), self._summaries.of(agent, run_git=True)
        if requested and timed and timed.began.wall - requested.began.wall >= _PREFER_REQUEST_SECONDS:
            return timed
        return requested or timed

    def _recorded(self, agent: Agent, steps: frozenset[str]) -> list[Finding]:
        with suppress(DoctorError):
            return self._service.findings_on_record(agent, steps) if steps else []
        return []
