"""Serves tools with the official SDK: on standard input and output, or for one HTTP request."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Scope

from gateway.mcp.calls import call
from gateway.mcp.tool import Doctor, Tool
from memory_doctor import __version__
from memory_doctor.commands import PROGRAM

_INSTRUCTIONS = (
    "Memory Doctor checks your long-term memory and instruction files. Its tools only read. "
    "Curing a fault is the user's decision."
)
_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


async def serve_stdio(tools: Sequence[Tool], doctor: Doctor) -> None:
    """Serve until the input ends. Meanwhile the SDK sends whatever else is printed to standard error."""
    server = _server(tools, doctor)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def answer_http(tools: Sequence[Tool], doctor: Doctor, scope: Scope, body: bytes) -> tuple[int, bytes]:
    """Answer one POST with a status and JSON. Its server is its own, so no caller can meet another's."""
    sent: list[Message] = []

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        sent.append(message)

    manager = StreamableHTTPSessionManager(_server(tools, doctor), json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(_as_json(scope), receive, send)
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent)


def silence_log() -> None:
    """Drop the SDK's log, which has a line for each malformed request and quotes from it."""
    logging.getLogger("mcp").setLevel(logging.CRITICAL + 1)


def _as_json(scope: Scope) -> Scope:
    """Take every body as JSON, as /rpc does, and open no stream of events: it would outlast its token."""
    own = dict.fromkeys((b"accept", b"content-type"), b"application/json")
    return {**scope, "headers": [*(each for each in scope["headers"] if each[0] not in own), *own.items()]}


def _server(tools: Sequence[Tool], doctor: Doctor) -> Server[Any]:
    by_name = {tool.name: tool for tool in tools}

    async def list_tools(
        ctx: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in tools])

    async def call_tool(
        ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in by_name:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {', '.join(by_name)}.")
        text, is_error = await call(by_name[params.name], params.arguments or {}, doctor)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    return Server(
        PROGRAM,
        version=__version__,
        title="Memory Doctor",
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


@cache
def _described(tool: Tool) -> types.Tool:
    """The schema has only the keywords that every vendor's model accepts, since it is in every prompt."""
    schema = tool.arguments.model_json_schema()
    properties = {
        name: {key: field[key] for key in ("type", "description")}
        for name, field in schema["properties"].items()
    }
    required = {"required": schema["required"]} if "required" in schema else {}
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema={"type": "object", "properties": properties, **required},
        annotations=_READ_ONLY,
    )
