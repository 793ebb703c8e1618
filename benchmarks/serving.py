"""A running gateway."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

from benchmarks.measuring import Row, ratio
from tools.scratch import Scratch

_RUNS = 21
_LOAD_RUNS = 3
_EMPTY_ROUTE = """
import socket, fastapi, uvicorn
app = fastapi.FastAPI(telemetry={"auto_configure": False})
@app.post("/rpc")
async def empty():
    return fastapi.Response()
listener = socket.create_server(("127.0.0.1", 0))
print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, loop="uvloop", http="httptools", access_log=False)).run([listener])
"""


def rpc_body(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": f"doctor.memory.{method}", "params": params}


def caller(url: str, token: str) -> Callable[..., Any]:
    """Raises on anything but a result."""
    http = httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=300, trust_env=False
    )

    def call(method: str, **params: Any) -> Any:
        answer = http.post("/rpc", json=rpc_body(method, **params)).json()
        if "result" not in answer:
            raise RuntimeError(f"{method}: {answer}")
        return answer["result"]

    return call


def _seconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def _walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                _walk(entry.path)


def validate(scratch: Scratch, folders: dict[str, Path]) -> Iterator[Row]:
    """With a snapshot in the store, as the timer would leave it."""
    for name, folder in folders.items():
        scratch.run("snapshot", "--path", str(folder))
        with scratch.serving("--path", str(folder)) as gateway:
            call, note = caller(gateway.url, scratch.token()), next(folder.rglob("note-7.md"))
            call("validate")
            runs = []
            for number in range(_RUNS):
                walk = _seconds(_walk, str(folder))
                unchanged = _seconds(call, "validate")
                note.write_text(f"{note.read_text()}Edit {number}.\n")
                changed = _seconds(call, "validate")
                time.sleep(0.05)  # a note that has only just been written is read again
                call("validate")
                runs.append((walk, unchanged, changed))
        walk, unchanged, changed = map(statistics.median, zip(*runs, strict=True))
        yield Row(
            f"`validate`, nothing changed, {name}",
            "a scandir and stat walk",
            "at most 2×",
            ratio(unchanged, walk, "ms"),
        )
        yield Row(
            f"`validate`, one note changed, {name}", "the same walk", "at most 4×", ratio(changed, walk, "ms")
        )


def _requests_a_second(url: str, script: Path) -> float:
    output = subprocess.run(
        ["wrk", "-t1", "-c32", "-d5s", "-s", script, f"{url}/rpc"], capture_output=True, text=True, check=True
    ).stdout
    rate = re.search(r"Requests/sec:\s*([\d.]+)", output)
    if rate is None or "Non-2xx" in output or "Socket errors" in output:
        raise SystemExit(output)
    return float(rate[1])


def status(scratch: Scratch, large: Path) -> Iterator[Row]:
    small = scratch.write("small/MEMORY.md", "A fact.\n").parent
    token, paths = scratch.token(), ("--path", str(small), "--path", str(large))
    lua = f'wrk.method = "POST"\nwrk.headers["Authorization"] = "Bearer {token}"\n'
    script = scratch.write(
        "status.lua", f"{lua}wrk.body = [[{json.dumps(rpc_body('status', agentId='small'))}]]\n"
    )
    with (
        scratch.serving(*paths) as gateway,
        scratch.serving(command=[sys.executable, "-c", _EMPTY_ROUTE]) as empty,
    ):
        caller(gateway.url, token)("status", agentId="small")
        runs = [
            [_requests_a_second(each.url, script) for each in (gateway, empty)] for _ in range(_LOAD_RUNS)
        ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    result = f"{ours / theirs:.2f}× ({ours:,.0f} against {theirs:,.0f} a second)"
    yield Row("`status` with a token, 32 connections", "an empty FastAPI POST route", "at least 0.7×", result)

    with scratch.serving(*paths) as gateway, ThreadPoolExecutor() as pool:
        call = caller(gateway.url, token)
        call("status", agentId="small")
        scan, waits = pool.submit(caller(gateway.url, token), "validate", agentId=large.name), []
        while not scan.done():
            waits.append(_seconds(lambda: call("status", agentId="small")))
            time.sleep(0.002)
        scan.result()
    result = f"99% within {1000 * statistics.quantiles(waits, n=100)[-1]:.0f} ms, of {len(waits):,} calls"
    yield Row("`status` during another agent's first scan", "", "99% within 100 ms", result)
