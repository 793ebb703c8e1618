"""How Codex records that the user approved a hook: a hash of its definition, under a key for its place."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.files.parsers import dig

_ADDING_CONTEXT = {"PreToolUse", "PostToolUse", "SessionStart", "UserPromptSubmit", "SubagentStart"}
_WITHOUT_MATCHER = {"UserPromptSubmit", "Stop", "Interrupt"}
_HURRIED = {"SessionEnd", "Interrupt"}
EVENTS = frozenset(
    {"PermissionRequest", "PreCompact", "PostCompact", "SubagentStop"}
    | _ADDING_CONTEXT
    | _WITHOUT_MATCHER
    | _HURRIED
)
_DEFAULT_CONTEXT_LIMIT = 2500


class Hook(NamedTuple):
    """One command handler, and its place among the hooks of a file."""

    file: Path
    event: str
    group: int
    position: int
    matcher: str | None
    handler: Mapping[str, Any]

    @property
    def key(self) -> str:
        """Its key under `[hooks.state]` in the user's config."""
        return f"{self.file}:{_snake_case(self.event)}:{self.group}:{self.position}"

    @property
    def hash(self) -> str:
        return trust_hash(self.event, self.matcher, self.handler)

    def is_trusted(self, states: Any) -> bool:
        """Whether `states`, the user's table `hooks.state`, approves this definition in this place."""
        return bool(dig(states, self.key, "trusted_hash") == self.hash)


def hooks_in(file: Path, events: Any) -> Iterator[Hook]:
    """The command hooks in a file's `hooks` table. Whatever has another shape is passed over."""
    for event in sorted(EVENTS):
        for number, group in enumerate(_items(dig(events, event))):
            for position, handler in enumerate(_items(dig(group, "hooks"))):
                command = dig(handler, "command")
                if dig(handler, "type") == "command" and isinstance(command, str) and command.strip():
                    yield Hook(file, event, number, position, group.get("matcher"), handler)


def is_well_formed(events: Any) -> bool:
    """Whether each known event holds a list of groups, and each group a list of handlers of a known type."""
    if not isinstance(events, dict):
        return False
    return all(_is_list_of(_is_group, events.get(event, [])) for event in EVENTS)


def _is_list_of(fits: Callable[[Any], bool], value: Any) -> bool:
    return isinstance(value, list) and all(map(fits, value))


def _is_group(value: Any) -> bool:
    return isinstance(value, dict) and _is_list_of(_is_handler, value.get("hooks", []))


def _is_handler(value: Any) -> bool:
    if dig(value, "type") == "command":
        return isinstance(value.get("command"), str)
    return dig(value, "type") in ("prompt", "agent", "mcp_tool")


def trust_hash(event: str, matcher: str | None, handler: Mapping[str, Any]) -> str:
    """The `trusted_hash` of a command handler of an event such as `SessionStart`."""
    limit = handler.get("additionalContextLimit") if event in _ADDING_CONTEXT else None
    normalised = {
        "type": "command",
        "command": handler["command"],
        "timeout": _timeout(event, handler.get("timeout")),
        "async": handler.get("async", False),
        "statusMessage": handler.get("statusMessage"),
        "additionalContextLimit": None if limit == _DEFAULT_CONTEXT_LIMIT else limit,
    }
    identity = {
        "event_name": _snake_case(event),
        "matcher": None if event in _WITHOUT_MATCHER else matcher,
        "hooks": [_without_unset(normalised)],
    }
    text = json.dumps(
        _without_unset(identity), sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str
    )
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _timeout(event: str, seconds: object) -> int:
    if not isinstance(seconds, int):
        return 1 if event in _HURRIED else 600
    return max(1, min(seconds, 3) if event in _HURRIED else seconds)


def _snake_case(event: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", event).lower()


def _without_unset(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
