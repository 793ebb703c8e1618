"""Claude Code's hook input and output."""

import json

from gateway.hook.call import Event

_IS_START = {"SessionStart": True, "Stop": False}


def recognises(given: dict[str, object]) -> bool:
    return str(given.get("hook_event_name")) in _IS_START


def event_of(given: dict[str, object]) -> Event | None:
    name, folder = str(given.get("hook_event_name")), given.get("cwd")
    return Event(_IS_START[name], folder) if name in _IS_START and isinstance(folder, str) else None


def output(brief: str, line: str) -> str:
    """What to print at a start. Either the model's brief or the user's line may be empty."""
    said: dict[str, object] = {"systemMessage": line} if line else {}
    if brief:
        said["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": brief}
    return json.dumps(said)
