"""Runs the real Gemini CLI against a mock of the Gemini API."""

import json
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tools.rig import terminal
from tools.rig.isolation import MOCK_URL, Mock, Reply, Request, Run, run_isolated
from tools.rig.openai_chat import ToolCall
from tools.rig.packages import folder_of, install_with_npm, release_to_run

PACKAGE = "@google/gemini-cli@0.72.0"
# What the user's settings.json must hold for a start without a login, and without calls home.
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_SCRIPT = "node_modules/@google/gemini-cli/bundle/gemini.js"


def run(home: Path, folder: Path, tool_calls: Sequence[ToolCall] = ()) -> Run:
    """Take one turn in `folder`, in which the model makes these tool calls and then says "ok"."""
    flags = ["--approval-mode", "yolo"] if tool_calls else []
    return run_isolated([*_command(), *flags, "-p", "hi"], _variables(home), folder, _mock(tool_calls))


def run_command(home: Path, folder: Path, arguments: Sequence[str]) -> Run:
    """Run one of the host's subcommands."""
    return run_isolated([*_program(), *arguments], _variables(home), folder, _mock(()))


def run_on_terminal(home: Path, folder: Path, until: str, tool_calls: Sequence[ToolCall] = ()) -> Run:
    """Take one turn as a user does. `stdout` is the screen's text, up to soon after `until` shows."""
    flags = ["--approval-mode", "yolo"] if tool_calls else []
    command = [sys.executable, "-I", terminal.__file__, until, *_command(), *flags, "-i", "hi"]
    return run_isolated(command, _variables(home), folder, _mock(tool_calls))


def prompts(done: Run) -> list[str]:
    """The system instruction and the messages of each request that offered the model tools."""
    bodies = [request.body for request in done.requests if request.body and request.body.get("tools")]
    return ["\n".join(_texts([body["systemInstruction"], body["contents"]])) for body in bodies]


def _command() -> list[str]:
    return [*_program(), "--model", "gemini-2.5-pro"]


def _program() -> list[str]:
    """The program, which is installed on first use."""
    package = release_to_run(PACKAGE)
    if not (script := folder_of(package) / _SCRIPT).exists():
        install_with_npm(package)
    return [str(shutil.which("node")), str(script)]


def _variables(home: Path) -> dict[str, str]:
    (scratch := home.with_name("gemini-tmp")).mkdir(exist_ok=True)
    return {
        "HOME": str(home),
        "TMPDIR": str(scratch),
        "PATH": "/usr/bin:/bin",
        "GOOGLE_GEMINI_BASE_URL": MOCK_URL,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _mock(tool_calls: Sequence[ToolCall]) -> Mock:
    pending = list(tool_calls)

    def answer(request: Request) -> Reply:
        if "generatecontent" not in request.path.lower():
            return Reply("{}", status=404)
        parts: list[Mapping[str, object]] = [{"text": "ok"}]
        if pending and request.body.get("tools"):
            name, arguments = pending.pop(0)
            parts = [{"functionCall": {"name": name, "args": arguments}}]
        body = json.dumps(
            {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}
        )
        return Reply(f"data: {body}\n\n", "text/event-stream") if "stream" in request.path else Reply(body)

    return answer
