"""`mcp`: the read-only tools on standard input and output, for the host that starts the command."""

import asyncio
import os
import signal
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli import completion
from gateway.cli.output import warn
from gateway.cli.scope import Scope, command, group, working_directory
from gateway.logs import cause_to_log
from gateway.service import Service
from memory_doctor import Agent, Environment
from memory_doctor.core.host import host_of
from memory_doctor.discovery.lookup import agents_of_project, choose_agents
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.text import printable

if TYPE_CHECKING:
    from gateway.mcp.tool import Arguments, Tool, Wording

commands = group()

_MOST_FOLDERS_KEPT = 4


@command(commands, "mcp", ("agent",))
def mcp(
    scope: Scope,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A project. By default the working directory.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            help="The host that asks, such as claude-code. By default every host.",
            autocompletion=completion.kinds,
        ),
    ] = None,
) -> None:
    """Give an agent read-only MCP tools, on standard input and output."""
    if scope.agent and folder:
        raise InvalidInput("Give --agent or a folder, and not both.")
    if folder and not folder.is_dir():
        raise InvalidInput(f"There is no folder {folder}.")
    if kind:
        host_of(kind)

    def service_in(start: Path | None) -> Service:
        return Service(Environment.current(), config=scope.config, state=scope.state_dir, start=start)

    doctor = LocalDoctor(service_in, folder.resolve() if folder else working_directory(), kind, scope.agent)

    from gateway.mcp.calls import TOOLS
    from gateway.mcp.protocol import serve_stdio
    from gateway.mcp.why import WHY_FORGOTTEN

    # There is nothing to finish, and an orderly exit would wait for the thread that reads the input.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    asyncio.run(serve_stdio([*TOOLS, WHY_FORGOTTEN], doctor))


class LocalDoctor:
    """Answers for the agents that start in one folder, unless a call names others."""

    def __init__(
        self,
        service_in: Callable[[Path | None], Service],
        folder: Path | None,
        kind: str | None,
        agent: str | None,
    ) -> None:
        self._folder, self._kind, self._agent = folder, kind, agent
        self._service_in = lru_cache(_MOST_FOLDERS_KEPT)(service_in)
        self._service_in(folder)  # so that faulty settings end the command at once

    async def answer(self, arguments: "Arguments", word: "Wording") -> str:
        return await asyncio.to_thread(self._answer, arguments, word)

    async def visible_agents(self) -> list[Agent]:
        agents = await asyncio.to_thread(lambda: self._service_in(self._folder).agents())
        return sorted(agents, key=lambda agent: agent.kind != self._kind)

    def note_outcome(self, tool: "Tool", error: Exception | None, seconds: float) -> None:
        if error:
            warn(f"memory-doctor: {tool.name}: {printable(cause_to_log(error))}")

    def _answer(self, arguments: "Arguments", word: "Wording") -> str:
        if arguments.project:
            folder = Path(os.path.realpath(arguments.project))
            service, agents = self._starting_in(folder)
        elif name := arguments.agent or self._agent:
            service = self._service_in(self._folder)
            named = choose_agents(service.agents(), name)
            agents = [agent for agent in named if agent.kind == self._kind] or named
        else:
            service, agents = self._starting_in(self._folder)
        return word(service, [service.diagnose(agent) for agent in agents])

    def _starting_in(self, folder: Path | None) -> tuple[Service, list[Agent]]:
        """The agents that the host's hook would cover there or, without a kind, those of every host."""
        if folder and folder.is_dir():
            service = self._service_in(folder)
            if not self._kind:
                return service, agents_of_project(service.agents(), str(folder), service.environment.home)
            if agents := service.agents_starting_in(self._kind, folder):
                return service, agents
        raise NotFound(f"No agent starts in {folder or 'a deleted folder'}.", reason="unknown_project")
