"""Runs a host in a network namespace that has only loopback, where a mock is all that it can reach."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

# Each run has a namespace of its own, so they can all use one port.
_PORT = 8099
MOCK_URL = f"http://127.0.0.1:{_PORT}"
# Runs inside the namespace: it hands a listening socket out to the mock, and then becomes the host.
_ENTER = f"""
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as outside, socket.create_server(("127.0.0.1", {_PORT})) as port:
    socket.send_fds(outside, [b"."], [port.fileno()])
os.execv(sys.argv[2], sys.argv[2:])
"""
_LOOPBACK_UP = 'PATH=/usr/sbin:/sbin:/usr/bin:/bin ip link set lo up && exec "$@"'


class Request(NamedTuple):
    path: str
    # The JSON body, or None.
    body: Any


class Reply(NamedTuple):
    body: str
    content_type: str = "application/json"
    status: int = 200


Mock = Callable[[Request], Reply]


@dataclass(frozen=True)
class Run:
    """What the host sent to the mock, and what it printed."""

    requests: list[Request]
    status: int
    stdout: str
    stderr: str


def event_stream(*events: Mapping[str, Any]) -> Reply:
    """Server-sent events, each named after its `type`."""
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply(text, "text/event-stream")


def run_isolated(
    command: Sequence[str | Path],
    variables: Mapping[str, str],
    folder: Path,
    mock: Mock,
    seconds: float = 120,
) -> Run:
    """Run a program in `folder` with only these variables, while `mock` answers at `MOCK_URL`."""
    outside, inside = socket.socketpair()
    enter = [sys.executable, "-I", "-S", "-c", _ENTER, str(inside.fileno())]
    with outside, inside:
        process = subprocess.Popen(
            ["unshare", "--net", "--map-root-user", "sh", "-c", _LOOPBACK_UP, "sh", *enter, *command],
            env=variables,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            pass_fds=[inside.fileno()],
            start_new_session=True,
        )
        inside.close()
        descriptors = socket.recv_fds(outside, 1, 1)[1]
    if not descriptors:
        raise RuntimeError(f"No network namespace could be made: {process.communicate()[1]}")
    with process, _serving(socket.socket(fileno=descriptors[0]), mock) as requests:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return Run(requests, process.returncode, stdout, stderr)


@contextmanager
def _serving(port: socket.socket, mock: Mock) -> Iterator[list[Request]]:
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(request := Request(self.path, json.loads(body) if body else None))
            reply = mock(request)
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.end_headers()
            self.wfile.write(reply.body.encode())

        do_GET = do_POST

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(port.getsockname(), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield requests
        finally:
            server.shutdown()
