"""`POST /mcp`: the tools that hold no memory text, behind the tokens and limits of `/rpc`."""

from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from starlette.types import Scope

from gateway.server.auth.principal import Principal
from gateway.server.http.endpoint import RpcEndpoint
from gateway.server.http.protocol import closing_of
from gateway.server.rpc.context import RequestContext
from gateway.server.rpc.dispatch import Dispatcher, Observe, Reply, SendPart
from gateway.server.rpc.errors import mapped
from gateway.server.rpc.params import AgentParams
from gateway.server.rpc.refusals import log_refusal
from memory_doctor import Agent, DoctorError

if TYPE_CHECKING:
    from gateway.mcp.tool import Arguments, Tool, Wording


class McpEndpoint(RpcEndpoint):
    _has_sdk = False

    def __init__(self, dispatcher: Dispatcher, observe: Observe) -> None:
        super().__init__(dispatcher)
        self._observe = observe

    def _answer(
        self, scope: Scope, identity: Principal | DoctorError, body: bytes, send_part: SendPart
    ) -> Awaitable[Reply]:
        handler = partial(self._answer_admitted, scope, body)
        return self._dispatcher.answer_through(handler, identity, body, closing_of(scope))

    async def _answer_admitted(self, scope: Scope, body: bytes, ctx: RequestContext) -> Reply:
        if not self._has_sdk:
            await ctx.caller.read(_load_sdk)
            self._has_sdk = True
        from gateway.mcp.calls import TOOLS
        from gateway.mcp.protocol import answer_http

        return Reply(*await answer_http(TOOLS, _TokensDoctor(ctx, self._observe), scope, body))


def _load_sdk() -> None:
    """Import the SDK. That takes a second, which neither the gateway's start nor its event loop can spare."""
    from gateway.mcp.protocol import silence_log

    silence_log()


@dataclass(frozen=True)
class _TokensDoctor:
    """Answers for the agents that one request's token may see, within that caller's share."""

    ctx: RequestContext
    observe: Observe

    async def answer(self, arguments: "Arguments", word: "Wording") -> str:
        params = AgentParams.model_validate(
            {"agentId": arguments.agent or None, "project": arguments.project or None}
        )
        return await self.ctx.from_diagnoses(partial(self._chosen, params), partial(word, self.ctx.service))

    async def visible_agents(self) -> list[Agent]:
        return await self.ctx.caller.read(self.ctx.agents)

    def note_outcome(self, tool: "Tool", error: Exception | None, seconds: float) -> None:
        method = f"mcp.{tool.name}"
        if error is None:
            self.observe(method, "ok", seconds)
            return
        ours = error if isinstance(error, DoctorError) else DoctorError("", reason="internal_error")
        self.observe(method, str(mapped(ours).code), seconds)
        log_refusal(ours.reason, self.ctx.principal.subject, method=method, outcome="refused")

    def _chosen(self, params: AgentParams) -> list[Agent]:
        """The agents that the params name. Else those that the token is limited to, or the default one."""
        is_named = params.names_an_agent or self.ctx.principal.agents is not None
        return (self.ctx.agents(params) if is_named else []) or [self.ctx.agent(params)]
