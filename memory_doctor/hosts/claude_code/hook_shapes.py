"""Sorts the hooks of a file into those that Claude Code accepts and those whose shape it refuses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from memory_doctor.hosts.claude_code.settings_types import (
    FLAG,
    TEXT,
    TEXTS,
    Kind,
    ShapeFault,
    is_number,
    one_of,
)

# These guard tool calls. Sooner than run without one of their hooks, the host drops the whole file.
_GATES = ("PreToolUse", "PermissionRequest")
BLOCKING_EVENTS = (*_GATES, "UserPromptSubmit", "Stop", "SubagentStop", "PreCompact")
EVENTS = (
    *BLOCKING_EVENTS,
    *("PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionDenied", "UserPromptExpansion"),
    *("SessionStart", "SessionEnd", "Setup", "StopFailure", "SubagentStart", "PostCompact", "Notification"),
    *("TeammateIdle", "TaskCreated", "TaskCompleted", "Elicitation", "ElicitationResult", "ConfigChange"),
    *("WorktreeCreate", "WorktreeRemove", "InstructionsLoaded", "CwdChanged", "FileChanged", "Interrupt"),
    *("MessageDisplay", "PreModelSwitch", "PostModelSwitch", "DirectoryAdded", "PreSkillShellCommand"),
)
_REQUIRED_BY_TYPE = {
    "command": ("command",),
    "prompt": ("prompt",),
    "agent": ("prompt",),
    "http": ("url",),
    "mcp_tool": ("server", "tool"),
}
_TYPE = one_of(*_REQUIRED_BY_TYPE)
_OPTIONAL = {"timeout": Kind("a number of seconds above zero", lambda value: is_number(value) and value > 0)}
_OPTIONAL_IN_A_COMMAND = {
    **_OPTIONAL,
    **dict.fromkeys(("async", "asyncRewake", "once"), FLAG),
    **dict.fromkeys(("if", "statusMessage"), TEXT),
    "args": TEXTS,
    "shell": one_of("bash", "powershell"),
}


class Group(NamedTuple):
    where: str
    event: str
    matcher: str


class Hook(NamedTuple):
    where: str
    group: Group
    keys: dict[str, Any]


Part = ShapeFault | Group | Hook


def hook_parts(document: dict[str, Any]) -> Iterator[Part]:
    """The faults, groups and hooks of a file, in its order. Unknown events are passed over."""
    hooks = document.get("hooks")
    if _names_events(document):
        yield ShapeFault("hooks", 'the events must stand under a "hooks" key', _holds_gate(document))
    if not isinstance(hooks, dict | None):
        voids = isinstance(hooks, list) and any(map(_looks_like_a_hook, hooks))
        yield ShapeFault("hooks", "it must be an object with one key per event", voids)
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        where = f"hooks.{event[:60]}"
        if event not in EVENTS:
            if _names_events(groups):
                yield ShapeFault(where, 'the events must stand directly under "hooks"', _holds_gate(groups))
        elif not isinstance(groups, list):
            yield ShapeFault(where, "it must be a list", event in _GATES and groups is not None)
        else:
            for number, group in enumerate(groups):
                yield from _group_parts(event, group, f"{where}[{number}]")


def _group_parts(event: str, entry: Any, where: str) -> Iterator[Part]:
    voids = event in _GATES
    if not isinstance(entry, dict) or not isinstance(entry.get("hooks"), list):
        yield ShapeFault(f"{where}.hooks", "it must be a list of hooks", voids or _holds_gate(entry))
        return
    group = Group(where, event, entry.get("matcher", ""))
    if not isinstance(group.matcher, str):
        yield ShapeFault(f"{where}.matcher", "it must be a string", voids)
        return
    yield group
    for number, hook in enumerate(entry["hooks"]):
        here = f"{where}.hooks[{number}]"
        fault = _hook_fault(hook)
        yield (
            ShapeFault(here + fault[0], f"it must be {fault[1]}", voids) if fault else Hook(here, group, hook)
        )


def _hook_fault(hook: Any) -> tuple[str, str] | None:
    """The rest of the JSON path, and what must stand there."""
    if not isinstance(hook, dict):
        return "", "an object"
    if not _TYPE.accepts(hook.get("type")):
        return ".type", _TYPE.words
    optional = _OPTIONAL_IN_A_COMMAND if hook["type"] == "command" else _OPTIONAL
    kinds = dict.fromkeys(_REQUIRED_BY_TYPE[hook["type"]], TEXT)
    kinds |= {key: kind for key, kind in optional.items() if key in hook}
    return next(
        ((f".{key}", kind.words) for key, kind in kinds.items() if not kind.accepts(hook.get(key))), None
    )


def _names_events(value: Any) -> bool:
    return isinstance(value, dict) and any(value.get(event) for event in EVENTS)


def _holds_gate(value: Any) -> bool:
    return isinstance(value, dict) and any(value.get(event) for event in _GATES)


def _looks_like_a_hook(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.get("hooks") or value.get("command"))
