"""Runs the real Claude Code against a mock of the Messages API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tools.rig.isolation import MOCK_URL, Reply, Request, Run, event_stream, run_isolated
from tools.rig.packages import folder_of

PACKAGE = "@anthropic-ai/claude-code@2.1.358"


def program(package: str = PACKAGE) -> Path | None:
    """The installed binary, if `make hosts` has installed it."""
    return next(folder_of(package).glob("node_modules/@anthropic-ai/claude-code-linux-*/claude"), None)


def run(
    binary: Path,
    home: Path,
    folder: Path,
    arguments: Sequence[str] = ("-p", "hi"),
    tool_calls: Sequence[tuple[str, Mapping[str, Any]]] = (),
    variables: Mapping[str, str] | None = None,
    etc: Path | None = None,
) -> Run:
    """Start the host in `folder`. The model makes these tool calls, one per request, and then says "ok".

    `etc` is a folder that the host sees as /etc, since no variable moves its managed settings.
    """
    pending = list(tool_calls)

    def mock(request: Request) -> Reply:
        if not request.path.partition("?")[0].endswith("/messages"):
            return Reply("{}")
        return _answer(pending.pop(0) if pending and request.body.get("tools") else None, len(pending))

    own = {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "ANTHROPIC_BASE_URL": MOCK_URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return run_isolated([*_own_mounts(etc), binary, *arguments], own | dict(variables or {}), folder, mock)


def _own_mounts(etc: Path | None) -> list[str | Path]:
    """The start of a command line that keeps this machine's managed settings from the host."""
    if etc is None and not Path("/etc/claude-code").exists():
        return []
    mount = 'mount --bind "$0" /etc' if etc else "mount -t tmpfs none /etc/claude-code"
    return ["/usr/bin/env", "unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', etc or "sh"]


def prompts(done: Run) -> list[str]:
    """The text of each request that offered the model tools, in order."""
    bodies = [request.body for request in done.requests if request.body and request.body.get("tools")]
    return ["\n".join(_texts([body.get("system"), body["messages"]])) for body in bodies]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([value.get("text"), value.get("content")])
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)


def _answer(tool_call: tuple[str, Mapping[str, Any]] | None, number: int) -> Reply:
    block: dict[str, Any] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "ok"}
    if tool_call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool_call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool_call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{number}_{block['type']}",
        "role": "assistant",
        "model": "mock",
        "content": [],
        "usage": usage,
    }
    return event_stream(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if tool_call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    )
