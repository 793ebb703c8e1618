"""Checks the hooks of one settings file. Nothing is run to find out."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from memory_doctor.core.code import Code
from memory_doctor.core.problem import Problem
from memory_doctor.examine.steps import (
    Outcome,
    Skip,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code import hook_codes as codes
from memory_doctor.hosts.claude_code.hook_scripts import Guess, script_fault

_BLOCKING_EVENTS = (
    "PreToolUse",
    "PermissionRequest",
    "UserPromptSubmit",
    "Stop",
    "SubagentStop",
    "PreCompact",
)
_EVENTS = (
    *_BLOCKING_EVENTS,
    *("PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionDenied", "UserPromptExpansion"),
    *("SessionStart", "SessionEnd", "Setup", "StopFailure", "SubagentStart", "PostCompact", "Notification"),
    *("TeammateIdle", "TaskCreated", "TaskCompleted", "Elicitation", "ElicitationResult", "ConfigChange"),
    *(
        "WorktreeCreate",
        "WorktreeRemove",
        "InstructionsLoaded",
        "CwdChanged",
        "FileChanged",
        "MessageDisplay",
    ),
)
_CLOSED_SETS = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "PreCompact": ("manual", "auto"),
    "PostCompact": ("manual", "auto"),
}
_IGNORE_THE_MATCHER = ("UserPromptSubmit", "Stop", "FileChanged")
_PLAIN_NAMES = re.compile(r"[A-Za-z0-9_|, -]+")
_LONGEST_MATCHER = 1000
_LONGEST_TIMEOUT_SECONDS = 600

Fault = tuple[Code, str]


class HookFile:
    """The hooks of one file. `variables` are the known paths that a command may name, such as HOME."""

    def __init__(self, visit: Visit, path: Path, variables: Mapping[str, str]) -> None:
        self._visit, self._path, self._variables = visit, path, variables
        self._seen: set[tuple[str, str, str]] = set()

    def check(self, document: dict[str, Any], *, is_plugin: bool = False) -> Iterator[Outcome]:
        hooks = document.get("hooks")
        if hooks is None and is_plugin and document.keys() & set(_EVENTS):
            yield from self._problems("hooks", [(codes.INVALID, 'the events must stand under a "hooks" key')])
        elif not isinstance(hooks, dict | None):
            yield from self._problems(
                "hooks", [(codes.INVALID, "it must be an object with one key per event")]
            )
        for event, groups in hooks.items() if isinstance(hooks, dict) else ():
            where = f"hooks.{event[:60]}"
            if event not in _EVENTS:
                yield from self._problems(where, _near_miss(event))
            elif not isinstance(groups, list):
                yield from self._problems(where, [(codes.INVALID, "it must be a list")])
            else:
                for number, group in enumerate(groups):
                    yield from self._check_group(event, group, f"{where}[{number}]")

    def _check_group(self, event: str, group: Any, where: str) -> Iterator[Outcome]:
        if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
            yield from self._problems(f"{where}.hooks", [(codes.INVALID, "it must be a list of hooks")])
            return
        matcher = group.get("matcher", "")
        yield from self._problems(f"{where}.matcher", _matcher_faults(event, matcher))
        for number, hook in enumerate(group["hooks"]):
            here = f"{where}.hooks[{number}]"
            if shape := _shape_fault(hook):
                yield from self._problems(here + shape[0], [(codes.INVALID, shape[1])])
            else:
                yield from self._problems(here, _key_faults(event, hook))
                yield from self._check_command(event, str(matcher), hook, here)

    def _check_command(self, event: str, matcher: str, hook: dict[str, Any], where: str) -> Iterator[Outcome]:
        label = f"{self._path.name} {where}"
        if hook["type"] != "command" or hook.get("shell", "bash") != "bash":
            yield Skip(label, "only command hooks for a POSIX shell are followed")
            return
        identity = (event, matcher, repr([hook.get(key) for key in ("command", "args", "if")]))
        if identity in self._seen:
            yield from self._problems(where, [(codes.DUPLICATE, "it repeats an earlier hook")])
            return
        self._seen.add(identity)
        try:
            fault = script_fault(self._visit, hook["command"], hook.get("args"), self._variables)
        except Guess as guess:
            yield Skip(label, str(guess))
        else:
            yield from self._problems(where, [fault[:2]] if fault else [], fault.fix if fault else None)

    def _problems(
        self, where: str, faults: Iterable[Fault], fix: tuple[str, ...] | None = None
    ) -> Iterator[Problem]:
        for code, what in faults:
            yield Problem(code, f"{where}: {what}.", self._path, subject=where, fix=fix)


def _near_miss(event: str) -> Iterator[Fault]:
    by_spelling = {known.lower(): known for known in _EVENTS}
    spelling = re.sub(r"[\s_-]", "", event[:60].lower())
    for nearest in difflib.get_close_matches(spelling, by_spelling, n=1, cutoff=0.85):
        if abs(len(nearest) - len(spelling)) <= 2:
            yield codes.EVENT_UNKNOWN, f"there is no such event; did you mean {by_spelling[nearest]}"


def _shape_fault(hook: Any) -> tuple[str, str] | None:
    """The rest of the JSON path, and what is wrong there."""
    if not isinstance(hook, dict):
        return "", "it must be an object"
    kind = hook.get("type")
    if not isinstance(kind, str) or (kind != "command" and kind.strip(" .").lower() == "command"):
        return ".type", 'it must be a string such as "command"'
    if hook["type"] == "command" and not isinstance(hook.get("command"), str):
        return ".command", "it must be a string"
    timeout = hook.get("timeout", 1)
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or timeout <= 0:
        return ".timeout", "it must be a number of seconds above zero"
    return None


def _key_faults(event: str, hook: dict[str, Any]) -> Iterator[Fault]:
    if hook.get("timeout", 0) > _LONGEST_TIMEOUT_SECONDS:
        yield codes.TIMEOUT_IMPLAUSIBLE, "its timeout is above 600, and is counted in seconds"
    keys = [key for key in ("async", "asyncRewake", "once", "if", "shell") if hook.get(key)]
    if keys and event in _BLOCKING_EVENTS:
        yield codes.CANNOT_BLOCK, f"with `{keys[0]}` it may not block"


def _matcher_faults(event: str, matcher: Any) -> Iterator[Fault]:
    if not isinstance(matcher, str):
        yield codes.INVALID, "it must be a string"
        return
    if matcher in ("", "*") or event in _IGNORE_THE_MATCHER or len(matcher) > _LONGEST_MATCHER:
        return
    values = _CLOSED_SETS.get(event, ())
    matched = _values_matched(matcher, values)
    if matched is None:
        yield codes.MATCHER_INVALID, "JavaScript refuses this regular expression"
    elif values and not matched:
        yield codes.MATCHER_NEVER, f"it matches none of {', '.join(values)}"
    elif not values and _is_unanchored(matcher):
        yield codes.MATCHER_UNANCHORED, "it also matches inside longer names"


def _values_matched(matcher: str, values: tuple[str, ...]) -> list[str] | None:
    """None for an expression that does not compile."""
    if _PLAIN_NAMES.fullmatch(matcher):
        return [name.strip() for name in re.split("[|,]", matcher) if name.strip() in values]
    import regress

    try:
        expression = regress.Regex(matcher.encode(errors="replace").decode())
    except regress.RegressError:
        return None
    # An expression that could backtrack for ever is not run, and gets the benefit of the doubt.
    is_simple = (
        matcher.count("(") <= 2
        and len(re.findall(r"[*+?{]", matcher)) <= 6
        and not re.search(r"\)[*+{]", matcher)
    )
    return [value for value in values if not is_simple or expression.find(value)]


def _is_unanchored(matcher: str) -> bool:
    return not _PLAIN_NAMES.fullmatch(matcher) and not matcher.startswith(("^", ".*", "mcp__"))
