"""The one table of methods. It drives dispatch, authorization, both API descriptions and the docs."""

import asyncio
import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, get_args, get_type_hints

from pydantic import BaseModel

from gateway.models.audit import AuditRecords
from gateway.models.changes import Changes, Files
from gateway.models.findings import LiveStatus, OpenFindings
from gateway.models.history import History
from gateway.models.overview import Overview
from gateway.models.sessions import SessionReport, Sessions
from gateway.models.when import parse_when
from gateway.server.auth.principal import ADMIN, READ, Forbidden, Scope
from gateway.server.rpc import params as models
from gateway.server.rpc.context import RequestContext
from gateway.server.rpc.params import (
    AgentParams,
    ExecuteParams,
    ListParams,
    Params,
    PreviewParams,
    ReportParams,
)
from memory_doctor import Agent, Diagnosis, Inventory, RepairPreview, Validation
from memory_doctor.catalog import all_codes, code_named
from memory_doctor.errors import Busy, RepairDenied
from memory_doctor.models.report import Brief, Status
from memory_doctor.report.brief import brief_of
from repair_executor.audit.reading import Verification
from repair_executor.results import ExecutionResult
from repair_executor.wiki import WikiStatus, wiki_status

F = TypeVar("F", bound=Callable[..., Any])
DISCOVER = "rpc.discover"
_STATUS_FRESH_SECONDS = 5.0
_STATUS_WAIT_SECONDS = 1.0
_MOST_RESOLVED = 4096


@dataclass(frozen=True)
class Method:
    name: str
    # None for `rpc.discover` alone.
    scope: Scope | None
    summary: str
    params: type[Params]
    result: type[BaseModel]
    # A plain function runs on a worker thread; a coroutine must not touch the disk. Only a coroutine
    # may wait for a scan or a lock.
    handler: Callable[[RequestContext, Any], Any]
    is_async: bool


METHODS: dict[str, Method] = {}


def method(name: str, scope: Scope | None, summary: str) -> Callable[[F], F]:
    """Register a handler. Its annotations give the models of its params and its result."""
    if scope not in get_args(Scope) and name != DISCOVER:
        raise ValueError(f"{name} needs a scope")

    def register(handler: F) -> F:
        hints, is_async = get_type_hints(handler), inspect.iscoroutinefunction(handler)
        METHODS[name] = Method(name, scope, summary, hints["params"], hints["return"], handler, is_async)
        return handler

    return register


@method("doctor.memory.status", READ, "A short answer for pollers, up to 5 seconds old.")
async def _status(ctx: RequestContext, params: AgentParams) -> Status:
    """Answer from a recent scan, or else scan again. If that is slow, give the old answer, marked stale.

    A repair ends with a scan of its own, so no answer is from before a repair.
    """
    agent, summaries = await _polled_agent(ctx, params), ctx.shared.summaries
    before = summaries.of(agent)
    if before and time.monotonic() - before.began.monotonic < _STATUS_FRESH_SECONDS:
        return before.status
    scan = ctx.caller.scan(agent)
    await (asyncio.wait([scan], timeout=_STATUS_WAIT_SECONDS) if before else ctx.outcome_of(scan))
    latest = summaries.of(agent)
    if latest and latest is not before:
        return latest.status
    if before and not scan.done():
        return before.status.model_copy(update={"stale": True})
    return (await scan).status(time.time())


async def _polled_agent(ctx: RequestContext, params: AgentParams) -> Agent:
    """Find the agent. A caller's polls share one look-up, as separate threads would starve some."""
    resolved, key = ctx.shared.resolved, (ctx.caller_name, params, ctx.principal.agents)
    look_up, at = resolved.get(key, (None, 0.0))
    now = time.monotonic()
    if look_up is None or (look_up.done() and (now - at >= _STATUS_FRESH_SECONDS or look_up.exception())):
        if len(resolved) >= _MOST_RESOLVED:
            resolved.clear()
        look_up = asyncio.create_task(ctx.find(params))
        resolved[key] = look_up, now
    return look_up.result() if look_up.done() else await asyncio.shield(look_up)


@method("doctor.memory.overview", READ, "The last figures of every agent that the token may see, at once.")
async def _overview(ctx: RequestContext, params: Params) -> Overview:
    """Answer from the last scans. A seldom caller would get those of its last call, so it waits."""
    shared, agents = ctx.shared, await ctx.caller.read(ctx.agents)
    build = partial(
        shared.overviews.of, agents, shared.command_prefix, with_live=ctx.principal.agents is None
    )
    caught_up = shared.overviews.rescans.follow(agents)
    overview = await ctx.caller.read(build)
    if caught_up and overview.stale:
        await asyncio.wait(map(asyncio.wrap_future, caught_up), timeout=_STATUS_WAIT_SECONDS)
        overview = await ctx.caller.read(build)
    return overview.model_copy(update={"demo": shared.is_demo or None})


@method("doctor.memory.inventory", READ, "What the agent's memory consists of, and how much of it loads.")
async def _inventory(ctx: RequestContext, params: AgentParams) -> Inventory:
    return await ctx.from_diagnosis(params, lambda diagnosis: diagnosis.inventory)


@method("doctor.memory.validate", READ, "The findings, and what was checked or skipped.")
async def _validate(ctx: RequestContext, params: AgentParams) -> Validation:
    return await ctx.from_diagnosis(params, lambda diagnosis: diagnosis.validation)


@method("doctor.memory.findings", READ, "All findings of an agent, or of one code, a page at a time.")
async def _findings(ctx: RequestContext, params: models.FindingsParams) -> models.Findings:
    code = None if params.code is None else code_named(params.code).name
    return await ctx.from_diagnosis(params, lambda diagnosis: _page_of_findings(diagnosis, code, params))


def _page_of_findings(diagnosis: Diagnosis, code: str | None, params: ListParams) -> models.Findings:
    matching = [each for each in diagnosis.identified if code in (None, each.problem.code.name)]
    start = int(params.cursor or 0)
    end = start + params.limit
    return models.Findings(
        agent_id=diagnosis.agent.id,
        items=[diagnosis.finding(each) for each in matching[start:end]],
        total=len(matching),
        next_cursor=str(end) if end < len(matching) else None,
    )


@method("doctor.memory.findings.open", READ, "The open findings, with when each was first seen.")
async def _open_findings(ctx: RequestContext, params: AgentParams) -> OpenFindings:
    diagnoses = [await ctx.diagnose(agent) for agent in await ctx.caller.read(lambda: ctx.agents(params))]
    with_live = ctx.principal.agents is None and not params.names_an_agent
    return await ctx.caller.read(lambda: ctx.service.standing_findings(diagnoses, with_live=with_live))


@method("doctor.memory.brief", READ, "The open errors and warnings, worded for a model's prompt.")
async def _brief(ctx: RequestContext, params: AgentParams) -> Brief:
    return await ctx.from_diagnoses(
        lambda: ctx.agents(params) if params.names_an_agent else [ctx.agent(params)], brief_of
    )


@method("doctor.memory.repair.preview", READ, "A dry run of the repairs, with both fingerprints.")
async def _preview(ctx: RequestContext, params: PreviewParams) -> RepairPreview:
    return await ctx.from_diagnosis(params, lambda diagnosis: diagnosis.preview(params.proposal_ids))


@method("doctor.memory.repair.execute", ADMIN, "Creates the selected files and directories.")
async def _execute(ctx: RequestContext, params: ExecuteParams) -> ExecutionResult:
    agent = await ctx.find(params)
    try:
        result = await ctx.write(agent, lambda: ctx.service.repair(agent, params.request(), ctx.actor))
    except (RepairDenied, Busy):
        ctx.shared.repairs[agent.id, "denied"] += 1
        raise
    ctx.shared.repairs[agent.id, result.status] += 1
    return result


@method("doctor.memory.wiki.status", READ, "Whether the Memory Wiki is built, and whether it is stale.")
async def _wiki_status(ctx: RequestContext, params: AgentParams) -> WikiStatus:
    return await ctx.from_diagnosis(params, lambda diagnosis: wiki_status(diagnosis, ctx.service.state_dir))


@method("doctor.memory.wiki.rebuild", ADMIN, "Builds the Memory Wiki anew, in the doctor's state folder.")
async def _wiki_rebuild(ctx: RequestContext, params: AgentParams) -> WikiStatus:
    agent = await ctx.find(params)
    return await ctx.write(agent, lambda: ctx.service.wiki_rebuild(agent, ctx.actor))


@method(
    "doctor.memory.agents", READ, "The agents that the token may see. One that has gone has `gone: true`."
)
def _agents(ctx: RequestContext, params: Params) -> models.Agents:
    return models.Agents(
        agents=[
            models.AgentEntry(
                agent_id=a.id, kind=a.kind, name=a.name if a.name != a.id else None, gone=a.gone or None
            )
            for a in ctx.agents()
        ],
        command_prefix=ctx.shared.command_prefix,
    )


@method("doctor.memory.history", READ, "Counts and sizes per timer pass, newest first.")
def _history(ctx: RequestContext, params: ListParams) -> History:
    return ctx.service.history(ctx.agents(params), params.window())


@method("doctor.memory.changes", READ, "The recorded versions of files, newest first, without their text.")
def _changes(ctx: RequestContext, params: models.ChangesParams) -> Changes:
    files = [Files(agent) for agent in ctx.agents(params)]
    since = None if params.since is None else parse_when(params.since)
    return ctx.service.changes(files, params.window(), since)


@method("doctor.memory.sessions.list", READ, "Diagnostic sessions, newest first.")
def _sessions(ctx: RequestContext, params: ListParams) -> Sessions:
    return ctx.service.sessions(ctx.agents(params), params.window())


@method("doctor.memory.report.get", READ, "One session's report. Above `structural` it needs operator.admin.")
def _report(ctx: RequestContext, params: ReportParams) -> SessionReport:
    confined = params.names_an_agent or ctx.principal.agents is not None
    agents = ctx.agents(params) if confined else None
    report = ctx.service.session_report(params.session_id, agents)
    if report.access_level != "structural":
        ctx.principal.require(ADMIN)
    return report


@method(
    "doctor.memory.live.status", READ, "The last results of the live checks. Not for agent-limited tokens."
)
def _live_status(ctx: RequestContext, params: Params) -> LiveStatus:
    _require_every_agent(ctx, "Live checks concern")
    return ctx.service.live_status()


def _require_every_agent(ctx: RequestContext, what: str) -> None:
    if ctx.principal.agents is not None:
        raise Forbidden(f"{what} the whole machine, and this token is limited.", reason="agent_forbidden")


@method("doctor.memory.audit.list", ADMIN, "Audit records, newest first.")
def _audit(ctx: RequestContext, params: ListParams) -> AuditRecords:
    ids = {agent.id for agent in ctx.agents(params)} if params.names_an_agent else ctx.principal.agents
    return ctx.service.audit(ids, params.window())


@method("doctor.memory.audit.verify", ADMIN, "Whether the audit log is intact. Not for agent-limited tokens.")
def _verify_audit(ctx: RequestContext, params: Params) -> Verification:
    _require_every_agent(ctx, "The audit log's chain covers")
    return ctx.service.verify_audit()


@method("doctor.memory.codes", READ, "Every finding code, with its severity, area and explanation.")
def _codes(ctx: RequestContext, params: Params) -> models.Codes:
    return models.Codes(
        codes=[
            models.CodeEntry(
                code=c.name, severity=c.severity, area=c.area, explanation=c.explanation, advice=c.advice
            )
            for c in all_codes()
        ]
    )
