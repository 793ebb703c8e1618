"""`doctor.memory.status`, which may answer from an earlier diagnosis."""

import asyncio
import time

from gateway.server.rpc.context import RequestContext
from gateway.server.rpc.params import AgentParams
from memory_doctor import Agent
from memory_doctor.models.report import Status

_FRESH_SECONDS = 5.0
_PATIENCE_SECONDS = 1.0
_MOST_RESOLVED = 4096


async def status(ctx: RequestContext, params: AgentParams) -> Status:
    """Answer from a recent scan, or else scan again. If that is slow, give the old answer, marked stale.

    A repair ends with a scan of its own, so no answer is from before a repair.
    """
    agent, summaries = await _agent(ctx, params), ctx.shared.summaries
    before = summaries.of(agent)
    if before and time.monotonic() - before.began.monotonic < _FRESH_SECONDS:
        return before.status
    scan = ctx.caller.scan(agent)
    await (asyncio.wait([scan], timeout=_PATIENCE_SECONDS) if before else ctx.outcome_of(scan))
    latest = summaries.of(agent)
    if latest and latest is not before:
        return latest.status
    if before and not scan.done():
        return before.status.model_copy(update={"stale": True})
    return (await scan).status(time.time())


async def _agent(ctx: RequestContext, params: AgentParams) -> Agent:
    """Find the agent. A caller's polls share one look-up, as separate threads would starve some."""
    resolved, key = ctx.shared.resolved, (ctx.caller_name, params, ctx.principal.agents)
    look_up, at = resolved.get(key, (None, 0.0))
    now = time.monotonic()
    if look_up is None or (look_up.done() and (now - at >= _FRESH_SECONDS or look_up.exception())):
        if len(resolved) >= _MOST_RESOLVED:
            resolved.clear()
        look_up = asyncio.create_task(ctx.find(params))
        resolved[key] = look_up, now
    return look_up.result() if look_up.done() else await asyncio.shield(look_up)
