"""What a method's handler has to work with, and which agents its caller may see."""

from asyncio import Future
from collections import Counter
from dataclasses import dataclass, field

from gateway.auth.principal import Forbidden, Principal
from gateway.rpc.overview import Overviews
from gateway.rpc.params import AgentParams
from gateway.service import Service
from memory_doctor import Agent, Diagnosis
from memory_doctor.commands import PROGRAM
from memory_doctor.lookup import agents_named, agents_of_project, choose_agent
from memory_doctor.text import printable
from repair_executor.audit.records import Actor


@dataclass
class Shared:
    """What all requests have in common."""

    service: Service
    command_prefix: str = PROGRAM
    is_demo: bool = False
    overviews: Overviews = field(init=False)
    # By agent id and outcome.
    repairs: Counter[tuple[str, str]] = field(default_factory=Counter)
    # For pollers: which agent some params and a token's confinement meant, and when that was looked up.
    resolved: dict[tuple[AgentParams, frozenset[str] | None], tuple[Future[Agent], float]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        self.overviews = Overviews(self.service)


@dataclass(slots=True)
class Context:
    shared: Shared
    principal: Principal

    @property
    def service(self) -> Service:
        return self.shared.service

    @property
    def actor(self) -> Actor:
        return Actor(self.principal.subject, "rpc")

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

    def diagnose(self, params: AgentParams) -> Diagnosis:
        return self.service.diagnose(self.agent(params))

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
