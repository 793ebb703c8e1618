"""What a method's handler has to work with, and which agents its caller may see."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gateway.diagnoses.latest import LatestSummaries
from gateway.server.auth.principal import Forbidden, Principal
from gateway.server.rpc.callers import Caller, Callers
from gateway.server.rpc.errors import NotStarted
from gateway.server.rpc.overview import Overviews
from gateway.server.rpc.params import AgentParams
from gateway.server.rpc.rate_limits import CircuitBreaker
from gateway.server.rpc.refusals import Denials
from gateway.service import Service
from memory_doctor import Agent, Diagnosis
from memory_doctor.commands import PROGRAM
from memory_doctor.discovery.lookup import agents_named, agents_of_project, choose_agent
from memory_doctor.text import printable
from repair_executor.audit.records import Actor

T = TypeVar("T")
# Is done once a request's answer is no longer awaited: the caller has hung up, or the gateway is stopping.
Closing = asyncio.Future[None]


@dataclass
class Shared:
    """What all requests have in common."""

    service: Service
    command_prefix: str = PROGRAM
    is_demo: bool = False
    summaries: LatestSummaries = field(init=False)
    overviews: Overviews = field(init=False)
    callers: Callers = field(init=False)
    denials: Denials = field(init=False)
    breaker: CircuitBreaker = field(default_factory=CircuitBreaker)
    # By agent id and outcome.
    repairs: Counter[tuple[str, str]] = field(default_factory=Counter)
    # For pollers: which agent a caller's params and confinement meant, and when that was looked up.
    resolved: dict[tuple[str, AgentParams, frozenset[str] | None], tuple[asyncio.Task[Agent], float]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        self.summaries = LatestSummaries(self.service.scans)
        self.overviews = Overviews(self.service, self.summaries)
        self.callers = Callers(self.service.start_diagnosis)
        self.denials = Denials(self.service.state_dir)


@dataclass(slots=True)
class RequestContext:
    """One request. Its coroutines are for the event loop, and `agent` and `agents` for a worker thread."""

    shared: Shared
    principal: Principal
    closing: Closing | None = None

    @property
    def caller_name(self) -> str:
        """Whose share the request uses: a local token's own, or that of a provider's subject."""
        return self.principal.token_id or self.principal.subject

    @property
    def caller(self) -> Caller:
        return self.shared.callers.named(self.caller_name)

    @property
    def service(self) -> Service:
        return self.shared.service

    @property
    def actor(self) -> Actor:
        return self.shared.denials.actor(self.principal.subject)

    def agents(self, params: AgentParams | None = None) -> list[Agent]:
        """List the agents that the token may see, or those of them that the params name."""
        if params and params.agent_id is not None:
            return [self.agent(params)]
        visible = self.service.agents(self.principal.agents)
        if params and params.project is not None:
            return agents_of_project(visible, params.project, self.service.environment.home)
        return visible

    def agent(self, params: AgentParams) -> Agent:
        """Find the agent that the params name, or a project's own, or else the default one."""
        if params.project is not None:
            return self.agents(params)[0]
        name = params.agent_id
        allowed, everyone = self.principal.agents, self.service.agents()
        if allowed is not None:
            self._require_granted(name, allowed, everyone)
        visible = [agent for agent in everyone if allowed is None or agent.id in allowed]
        return choose_agent(visible, name, self.service.settings.default_agent)

    async def find(self, params: AgentParams) -> Agent:
        return await self.caller.read(lambda: self.agent(params))

    async def diagnose(self, agent: Agent) -> Diagnosis:
        return await self.outcome_of(self.caller.scan(agent))

    async def from_diagnosis(self, params: AgentParams, describe: Callable[[Diagnosis], T]) -> T:
        """Diagnose the agent that the params name, and build the answer from that on a worker thread."""
        diagnosis = await self.diagnose(await self.find(params))
        return await self.caller.read(lambda: describe(diagnosis))

    async def from_diagnoses(
        self, choose: Callable[[], list[Agent]], describe: Callable[[list[Diagnosis]], T]
    ) -> T:
        """Like `from_diagnosis`, for the agents that `choose` gives."""
        diagnoses = [await self.diagnose(agent) for agent in await self.caller.read(choose)]
        return await self.caller.read(lambda: describe(diagnoses))

    async def write(self, agent: Agent, work: Callable[[], T]) -> T:
        """Run a repair or a rebuild.

        It scans under its lock, on its thread. So a first scan is awaited here: that leaves it only the
        changes to read, and an agent that hangs gets no thread at all.
        """
        await self.diagnose(agent)
        return await self.caller.write(
            agent, lambda: self.shared.breaker.attempt(self.principal.subject, agent, work)
        )

    async def outcome_of(self, shared_task: asyncio.Task[T]) -> T:
        """Wait for a task for as long as the answer is wanted. The task goes on either way."""
        endings: list[asyncio.Future[Any]] = [shared_task, self.closing] if self.closing else [shared_task]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if not shared_task.done():
            raise abandoned()
        return shared_task.result()

    def _require_granted(self, name: str | None, allowed: frozenset[str], everyone: list[Agent]) -> None:
        """Refuse an agent outside the token's list, in the same words whether or not it exists."""
        if name is None:
            granted = bool(allowed)
        else:
            is_anothers_id = any(agent.id == name for agent in everyone)
            mine = [agent for agent in everyone if agent.id in allowed]
            is_mine = agents_named(mine, name) or any(i.rpartition(":")[2] == name for i in allowed)
            granted = name in allowed or (not is_anothers_id and bool(is_mine))
        if not granted:
            which = "any agent" if name is None else f"'{printable(name[:200])}'"
            raise Forbidden(f"This token is not for {which}.", reason="agent_forbidden")


def abandoned() -> NotStarted:
    return NotStarted("The gateway is stopping, or the connection was closed. Try again.", reason="abandoned")
