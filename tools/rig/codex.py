"""Runs the real Codex against a mock of the Responses API."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tools.rig import terminal
from tools.rig.isolation import MOCK_URL, Mock, Reply, Request, Run, event_stream, run_isolated
from tools.rig.packages import folder_of

PACKAGE = "@openai/codex@0.177.3"
# Given on the command line, so that config.toml holds only what a case puts there.
_SETTINGS = (
    'model="mock"',
    'model_provider="mock"',
    f'model_providers.mock={{name="mock",base_url="{MOCK_URL}/v1",env_key="MOCK_KEY",wire_api="responses"}}',
    "analytics.enabled=false",
    "feedback.enabled=false",
    "check_for_update_on_startup=false",
    'otel.exporter="none"',
    'otel.metrics_exporter="none"',
)
# The server stops at the end of its input, so that stays open until the answer has come.
_ASK_SERVER = """
mkfifo answered
(echo "$1"; cat answered) | "$0" app-server | (grep -m 1 '"id":2'; : > answered)
"""


def program(package: str = PACKAGE) -> Path | None:
    """The installed binary, if `make hosts` has installed it."""
    return next(folder_of(package).glob("node_modules/@openai/codex-linux-*/vendor/*/*/codex"), None)


def run(
    binary: Path,
    home: Path,
    folder: Path,
    arguments: Sequence[str] = ("exec", "--skip-git-repo-check", "--ephemeral", "hi"),
    variables: Mapping[str, str] | None = None,
    tool_calls: Sequence[Mapping[str, object]] = (),
) -> Run:
    """Start the host in `folder`. The model answers with these items, one per request, and then says "ok"."""
    variables = _variables(home) | dict(variables or {})
    return run_isolated(_command(binary, arguments), variables, folder, _mock(tool_calls))


def run_on_terminal(binary: Path, home: Path, folder: Path, shell_line: str, until: str) -> Run:
    """Take one turn as a user does, in which the model runs a shell line. `stdout` is the screen's text.

    The host is ended soon after the text `until` shows.
    """
    call = {"type": "function_call", "call_id": "call_1", "name": "exec_command"}
    mock = _mock([call | {"arguments": json.dumps({"cmd": shell_line, "login": False})}])
    host = _command(binary, ["--sandbox", "danger-full-access", "--ask-for-approval", "never", "hi"])
    command = [sys.executable, "-I", terminal.__file__, until, *host]
    return run_isolated(command, _variables(home), folder, mock)


def _command(binary: Path, arguments: Sequence[str]) -> list[str]:
    return [str(binary), *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]


def _variables(home: Path) -> dict[str, str]:
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "MOCK_KEY": "dummy"}


def hook_hashes(binary: Path, home: Path) -> dict[str, str]:
    """The key and hash of each of the user's hooks, as the host's own server lists them."""
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "rig", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(home)]}},
    ]
    command: list[str | Path] = ["/bin/sh", "-c", _ASK_SERVER, binary, "\n".join(map(json.dumps, calls))]
    done = run_isolated(command, {"HOME": str(home), "PATH": "/usr/bin:/bin"}, home, _answer)
    return {
        hook["key"]: hook["currentHash"] for hook in json.loads(done.stdout)["result"]["data"][0]["hooks"]
    }


def prompts(done: Run) -> list[str]:
    """The text of the messages in each request to the model, in order."""
    return ["\n".join(_texts(request)) for request in done.requests if request.path.endswith("/responses")]


def _texts(request: Request) -> Iterator[str]:
    """The text of each message. Codex splits a long summary into parts, even inside a line."""
    for item in request.body["input"]:
        yield "".join(part.get("text", "") for part in item.get("content") or ())


def _mock(tool_calls: Sequence[Mapping[str, object]]) -> Mock:
    pending = list(tool_calls)

    def answer(request: Request) -> Reply:
        is_due = pending and request.body and request.body.get("tools")
        return _response(pending.pop(0)) if is_due else _answer(request)

    return answer


def _answer(request: Request) -> Reply:
    if not request.path.endswith("/responses"):
        return Reply("{}", status=404)
    content = [{"type": "output_text", "text": "ok"}]
    return _response({"type": "message", "id": "msg_1", "role": "assistant", "content": content})


def _response(item: Mapping[str, object]) -> Reply:
    return event_stream(
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    )
