"""Runs the real OpenCode against a mock of the OpenAI chat API.

It takes many seconds to start, so one server holds a conversation in each of many folders.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tools.rig import openai_chat
from tools.rig.isolation import MOCK_URL, Mock, Reply, Request, Run, run_isolated
from tools.rig.packages import folder_of, install_with_npm, release_to_run

PACKAGE = "opencode-linux-x64@1.19.6"
# Given in a variable, so that the config files hold only what a case puts there.
_SETTINGS = {
    "model": "mock/mock",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{MOCK_URL}/v1", "apiKey": "dummy"},
            "models": {"mock": {}},
        }
    },
    "share": "disabled",
    "snapshot": False,
}
_SWITCHED_OFF = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
_QUESTION = re.compile(r"conversation (\d+)\.")


class Conversation(NamedTuple):
    """A start in a folder, after which the model reads these files, one per request."""

    folder: Path
    reads: Sequence[Path] = ()


def install() -> Path:
    """Install the pinned release, or the newest when `HOST_RELEASES` is `newest`, and return the program."""
    package = release_to_run(PACKAGE)
    program = folder_of(package) / "node_modules/opencode-linux-x64/bin/opencode"
    if not program.exists():
        install_with_npm(package)
    return program


def run(
    program: Path,
    home: Path,
    folder: Path,
    arguments: Sequence[str],
    tool_calls: Sequence[openai_chat.ToolCall] = (),
) -> Run:
    """Run one command in `folder`. The model makes these tool calls, and then says "ok"."""
    return run_isolated([program, *arguments], _variables(home), folder, openai_chat.mock(tool_calls))


def prompts(
    program: Path, home: Path, conversations: Sequence[Conversation], variables: Mapping[str, str]
) -> list[list[str]]:
    """For each conversation, the text of each request to the model. There is none if OpenCode refused it."""
    mocks = [
        openai_chat.mock([("read", {"filePath": str(path)}) for path in each.reads]) for each in conversations
    ]
    folders = [str(each.folder) for each in conversations]
    command = [sys.executable, "-I", str(Path(__file__).with_name("opencode_client.py")), str(program)]
    sent: dict[int, list[Request]] = defaultdict(list)
    done = run_isolated(
        [*command, *folders], _variables(home) | dict(variables), home, _routed(mocks, sent), seconds=900
    )
    if done.status:
        raise RuntimeError(done.stderr)
    return [_texts(sent[at]) for at in range(len(conversations))]


def _texts(requests: list[Request]) -> list[str]:
    """The messages of each request, and then its tools, whose descriptions list the subagents."""
    messages = openai_chat.prompts(Run(requests, 0, "", ""))
    return [
        f"{text}\n{json.dumps(each.body['tools'])}" for text, each in zip(messages, requests, strict=True)
    ]


def _routed(mocks: Sequence[Mock], sent: dict[int, list[Request]]) -> Mock:
    def answer(request: Request) -> Reply:
        if (found := _QUESTION.search(json.dumps(request.body))) is None:
            return Reply("{}", status=404)
        sent[int(found[1])].append(request)
        return mocks[int(found[1])](request)

    return answer


def _variables(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "OPENCODE_CONFIG_CONTENT": json.dumps(_SETTINGS),
        "npm_config_offline": "true",
        **{f"OPENCODE_DISABLE_{name}": "true" for name in _SWITCHED_OFF},
    }
