"""Runs the real GitHub Copilot CLI, offline, against a mock of the chat completions API."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.rig import openai_chat
from tools.rig.isolation import MOCK_URL, Run, run_isolated
from tools.rig.packages import folder_of

PACKAGE = "@github/copilot@1.0.102"


def program(package: str = PACKAGE) -> Path | None:
    """The installed binary, if `make hosts` has installed it."""
    return next(folder_of(package).glob("node_modules/@github/copilot-linux-*/copilot"), None)


def run(
    binary: Path,
    home: Path,
    folder: Path,
    arguments: Sequence[str] = ("-p", "hi", "--allow-all-tools"),
    variables: Mapping[str, str] | None = None,
    tool_calls: Sequence[openai_chat.ToolCall] = (),
) -> Run:
    """Start the host in `folder`. The model makes these tool calls, and then says "ok"."""
    own = {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        # The binary unpacks itself here, which is too slow to do for each run.
        "XDG_CACHE_HOME": str(binary.parent / "cache"),
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": "mock",
        "COPILOT_PROVIDER_BASE_URL": f"{MOCK_URL}/v1",
    }
    return run_isolated(
        [binary, *arguments], own | dict(variables or {}), folder, openai_chat.mock(tool_calls)
    )
