"""The hooks file that Claude Code and Codex both read."""

import json
from typing import Any

EVENTS = ("SessionStart", "Stop")
# The hook ends itself well before this. The hosts would otherwise wait ten minutes.
_TIMEOUT_SECONDS = 10


def group_running(line: str) -> dict[str, Any]:
    """One entry of an event's list."""
    return {"hooks": [{"type": "command", "command": line, "timeout": _TIMEOUT_SECONDS}]}


def hooks_file(line: str) -> str:
    """A whole file that runs this command line at the start and after each turn."""
    events = {event: [group_running(line)] for event in EVENTS}
    return as_text({"description": "Written by `memory-doctor setup`.", "hooks": events})


def as_text(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"
