"""Calls MCP tools as a host does, on a real `memory-doctor mcp` or at a gateway."""

import json
import subprocess
from contextlib import contextmanager

from tests.support.home import PROGRAM

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


class Tools:
    """`ask` sends one message and returns the answer."""

    def __init__(self, ask):
        self.ask = ask

    def listed(self):
        return {tool["name"]: tool for tool in self.ask(message("tools/list"))["result"]["tools"]}

    def text(self, tool, **arguments):
        return self._call(tool, arguments, is_error=False)

    def error(self, tool, **arguments):
        return self._call(tool, arguments, is_error=True)

    def _call(self, tool, arguments, is_error):
        result = self.ask(message("tools/call", name=tool, arguments=arguments))["result"]
        assert result["isError"] is is_error, result
        (content,) = result["content"]
        return content["text"]


@contextmanager
def local_tools(home, *arguments, folder=None):
    """Every line of the server's output must be an answer, and it must end well when its input does."""
    with subprocess.Popen(
        [PROGRAM, "mcp", *arguments],
        env=home.variables,
        cwd=folder or home.path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def ask(document):
            print(json.dumps(document), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline()) if "id" in document else None

        assert ask(message("initialize", **HELLO))["result"]["serverInfo"]["name"] == "memory-doctor"
        ask({"jsonrpc": "2.0", "method": "notifications/initialized"})
        yield Tools(ask)
        assert process.communicate(timeout=60)[0] == "" and process.returncode == 0


def post(gateway, token, body):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return gateway.http.post(
        "/mcp", content=body if isinstance(body, bytes) else json.dumps(body), headers=headers
    )


def remote_tools(gateway, token):
    return Tools(lambda document: post(gateway, token, document).json())
