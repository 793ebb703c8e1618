"""`/metrics`. Label values come from the method table and from discovery, never from a caller."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import Counter, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from gateway.diagnoses.latest import LatestSummary
from gateway.models.findings import LiveStatus
from gateway.server.rpc.context import RequestContext
from gateway.server.timer import Monitor
from memory_doctor.errors import StateError
from memory_doctor.terms import SEVERITIES, Severity

_PREFIX = "memory_doctor_"
_LATENCY_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)
# Prometheus gives up on a scrape after ten seconds, and a locked store is when it is most needed.
_STORE_SECONDS = 0.5

Sample = tuple[tuple[str, ...], float]

# Each metric's labels and meaning, for a scrape and for the docs.
METRICS: dict[str, tuple[list[str], str]] = {
    "findings": (
        ["agent", "kind", "severity", "code"],
        "Findings that are not dismissed. A severity with none has one series, with no code and the value 0.",
    ),
    "load_headroom_ratio": (
        ["agent", "file"],
        "The share of a prompt file's limit that is still free. It is negative when the file is over it.",
    ),
    "index_coverage_ratio": (["agent"], "The share of notes that are current in the search index."),
    "notes": (["agent"], "Notes that are not empty."),
    "note_bytes": (["agent"], "The size of all notes."),
    "diagnosis_age_seconds": (["agent"], "The time since the agent's figures were taken."),
    "repairs_total": (["agent", "outcome"], "Repairs over RPC since the gateway started."),
    "live_check_ok": (["check"], "1 if the live check passed when it last ran, and otherwise 0."),
    "live_findings": ([], "Failed live checks and faults in the feature map that are not dismissed."),
    "last_pass_age_seconds": ([], "The time since the last pass that could record. Absent until then."),
    "unrecorded_agents": ([], "Agents whose latest pass could not record."),
    "webhook_undelivered": ([], "Messages that the receiver has yet to accept. Absent without a webhook."),
    "pass_interval_seconds": ([], "The timer's interval, or 0 when it is off."),
    "requests_total": (["method", "outcome"], "RPC calls. A method that does not exist counts as unknown."),
    "request_seconds": (["method"], "A histogram of how long RPC calls took."),
}


@dataclass
class _Scrape:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


class Metrics:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._live: LiveStatus | None = None
        self._process = ProcessCollector(registry=None)
        self._requests = Counter(*_described("requests_total"), registry=None)
        self._latency = Histogram(*_described("request_seconds"), registry=None, buckets=_LATENCY_BUCKETS)
        self._children: dict[tuple[str, str], tuple[Counter, Histogram]] = {}

    def observe(self, method: str, outcome: str, seconds: float) -> None:
        children = self._children.get((method, outcome))
        if children is None:
            children = self._requests.labels(method, outcome), self._latency.labels(method)
            self._children[method, outcome] = children
        children[0].inc()
        children[1].observe(seconds)

    async def scrape(self, ctx: RequestContext) -> bytes:
        """Render the metrics. An agent-limited token gets its agents' series, and none about the machine."""
        summaries = await self._summaries(ctx)
        return await ctx.caller.read(lambda: self._render(ctx, summaries))

    def _render(self, ctx: RequestContext, summaries: dict[str, LatestSummary]) -> bytes:
        families = [*_agent_families(summaries), _repairs(ctx, summaries)]
        if ctx.principal.agents is None:
            families += [*self._machine_families(ctx), *self._process.collect()]
            families += [*self._requests.collect(), *self._latency.collect()]
        return generate_latest(_Scrape(families))

    async def _summaries(self, ctx: RequestContext) -> dict[str, LatestSummary]:
        """By agent id, the figures of the timer's last pass, or with the timer off of a new diagnosis."""
        has_timer, allowed = bool(self._monitor.interval), ctx.principal.agents
        if has_timer:
            agents = [agent for agent in self._monitor.agents if allowed is None or agent.id in allowed]
        else:
            agents = await ctx.caller.read(ctx.agents)
            for agent in agents:
                await ctx.diagnose(agent)
        found = {agent.id: ctx.shared.summaries.of(agent, run_git=has_timer) for agent in agents}
        return {name: summary for name in sorted(found) if (summary := found[name])}

    def _machine_families(self, ctx: RequestContext) -> Iterator[Metric]:
        monitor = self._monitor
        yield _gauge("pass_interval_seconds", [((), monitor.interval)])
        ages = [((), time.time() - monitor.last_pass)] if monitor.last_pass else []
        yield _gauge("last_pass_age_seconds", ages)
        unrecorded = [((), len(monitor.outage.agent_ids))]
        yield _gauge("unrecorded_agents", unrecorded)
        waiting = [((), monitor.webhook.backlog.count(_STORE_SECONDS))] if monitor.webhook else []
        yield _gauge("webhook_undelivered", waiting)
        with suppress(StateError):  # the last results stand, or a failing check's alert would end
            self._live = ctx.service.live_status(seconds=_STORE_SECONDS)
        if status := self._live:
            checks = [((check.id,), float(check.ok)) for check in status.checks]
            yield _gauge("live_check_ok", checks)
            standing = sum(not finding.dismissed for finding in status.findings)
            yield _gauge("live_findings", [((), standing)])


def _described(name: str) -> tuple[str, str, list[str]]:
    labels, meaning = METRICS[name]
    return _PREFIX + name, meaning, labels


def _gauge(name: str, samples: Iterable[Sample]) -> Metric:
    full_name, meaning, labels = _described(name)
    family = GaugeMetricFamily(full_name, meaning, labels=labels)
    for values, value in samples:
        family.add_metric(values, value)
    return family


def _agent_families(summaries: dict[str, LatestSummary]) -> Iterator[Metric]:
    each = summaries.items()
    findings = (
        ((agent, s.status.kind, severity, code), count)
        for agent, s in each
        for severity in SEVERITIES
        for code, count in _counts_by_code(s, severity).items()
    )
    yield _gauge("findings", findings)
    headroom = (((agent, file), share) for agent, s in each for file, share in s.headroom.items())
    yield _gauge("load_headroom_ratio", headroom)
    coverage = (
        ((agent,), s.coverage.current / s.coverage.notes)
        for agent, s in each
        if s.coverage and s.coverage.notes
    )
    yield _gauge("index_coverage_ratio", coverage)
    yield _gauge("notes", (((a,), s.notes.count) for a, s in each if s.notes))
    yield _gauge("note_bytes", (((a,), s.notes.bytes) for a, s in each if s.notes))
    ages = (((agent,), time.time() - s.began.wall) for agent, s in each)
    yield _gauge("diagnosis_age_seconds", ages)


def _counts_by_code(summary: LatestSummary, severity: Severity) -> dict[str, int]:
    """Without a finding of this severity, a 0 with no code, so that a healthy agent has a series too."""
    counts = {code: count for (level, code), count in summary.counts.items() if level == severity}
    return counts or {"": 0}


def _repairs(ctx: RequestContext, summaries: dict[str, LatestSummary]) -> Metric:
    name, meaning, labels = _described("repairs_total")
    family = CounterMetricFamily(name, meaning, labels=labels)
    counts = {
        (agent, outcome): 0 for agent in summaries for outcome in ("success", "failure", "partial-write")
    }
    allowed = ctx.principal.agents
    for (agent, outcome), count in (counts | dict(ctx.shared.repairs)).items():
        if allowed is None or agent in allowed:
            family.add_metric([agent, outcome], count)
    return family
