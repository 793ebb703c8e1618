"""What we rely on in Typer and uvicorn beyond their public interfaces. It must hold before a bound is raised."""

import asyncio
import socket
from pathlib import Path

import pytest
import typer
import uvicorn
from typer.testing import CliRunner

from gateway.cli.scope import AGENT_FLAGS, AsJson, Limit, Scope, command
from gateway.server.http import protocol


def invoke(line):
    app, calls = typer.Typer(rich_markup_mode=None), []

    @command(app, "show", AGENT_FLAGS)
    def show(scope: Scope, limit: Limit = 5, as_json: AsJson = False):
        calls.append((scope, limit, as_json))

    return CliRunner().invoke(app, line), calls


def test_typer_takes_the_shared_flags_from_the_signature_that_we_set():
    _, calls = invoke("--path a --limit 2 --path b --agent=--limit")
    assert calls == [(Scope(agent="--limit", path=[Path("a"), Path("b")]), 2, False)]


@pytest.mark.parametrize("line", ["--limit 1 --limit=1", "--agent a --agent b", "--json --json"])
def test_typers_parser_lists_a_flag_each_time_it_is_given(line):
    result, calls = invoke(line)
    assert (result.exit_code, calls) == (2, [])
    assert f"{line.split()[0]} was given more than once" in result.output


async def app(scope, receive, send):
    while scope["path"] != "/early" and (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


async def exchange(request):
    """Send the bytes to a real uvicorn, and read until it closes the connection."""
    config = uvicorn.Config(app, http=protocol.BoundedProtocol, ws="none", lifespan="off", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(request)
        try:
            return await asyncio.wait_for(reader.read(), 30)
        finally:
            writer.close()
            server.should_exit = True
            await serving


@pytest.mark.parametrize(
    ("sent", "statuses"),
    [
        (b"", []),
        (b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n", [204]),
        (b"GET / HTTP/1.1\r\nX-Long: " + b"a" * 66_000, [431]),
        (b"GET / HTTP/1.1\r\n\r\nGET / HT", [204, 408]),
        (b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", [408]),
        (b"POST /early HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", [204]),
    ],
    ids=["silent", "whole", "long headers", "second stalls", "body stalls", "answered before the body"],
)
def test_uvicorn_tells_our_protocol_how_far_a_request_and_its_answer_have_got(sent, statuses, monkeypatch):
    monkeypatch.setattr(protocol, "_ARRIVAL_SECONDS", 0.5)
    answers = asyncio.run(exchange(sent)).split(b"HTTP/1.1 ")[1:]
    assert [int(answer[:3]) for answer in answers] == statuses
