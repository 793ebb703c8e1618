"""Checks the hooks of one settings file. No hook is run to find out."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Outcome, Skip
from memory_doctor.hosts.claude_code import hook_codes as codes
from memory_doctor.hosts.claude_code.hook_matchers import Matchers
from memory_doctor.hosts.claude_code.hook_output import output_fault
from memory_doctor.hosts.claude_code.hook_scripts import Guess, OverLimit, script_fault
from memory_doctor.hosts.claude_code.hook_shapes import BLOCKING_EVENTS, EVENTS, Group, Hook, hook_parts
from memory_doctor.hosts.claude_code.settings_types import ShapeFault

_LONGEST_TIMEOUT_SECONDS = 600
# Reading one command is bounded, and this bounds a file.
_MOST_COMMANDS = 300
_MOST_PARTS = 2000
_OVER_LIMIT = SCAN_LIMIT.advising("Use fewer hooks, or a simpler matcher.")
# `if` tests a tool call. These events were seen to skip a hook that has one.
_WITHOUT_A_TOOL = ("SessionStart", "UserPromptSubmit", "Stop")

Fault = tuple[Code, str]


class HookFile:
    """The hooks of one file. `variables` are the known paths that a command may name, such as HOME."""

    def __init__(self, ctx: CheckContext, path: Path, variables: Mapping[str, str]) -> None:
        self._ctx, self._path, self._variables = ctx, path, variables
        self._seen: set[tuple[str, str, str]] = set()
        self._matchers = Matchers()

    def check(self, document: dict[str, Any]) -> Iterator[Outcome]:
        hooks = document.get("hooks")
        events = hooks if isinstance(hooks, dict) else {}
        parts = list(islice(hook_parts(document), _MOST_PARTS + 1))
        if max(len(events), len(parts)) > _MOST_PARTS:
            yield from self._problems(
                "hooks", [(_OVER_LIMIT, f"only the first {_MOST_PARTS:,} entries are read")]
            )
        for event in islice(events, _MOST_PARTS):
            if event not in EVENTS:
                yield from self._problems(f"hooks.{event[:60]}", _near_miss(event))
        for part in parts[:_MOST_PARTS]:
            try:
                if isinstance(part, ShapeFault):
                    yield from self._problems(part.where, [(codes.INVALID, part.what)])
                elif isinstance(part, Group):
                    faults = self._matchers.faults(part.event, part.matcher)
                    yield from self._problems(f"{part.where}.matcher", faults)
                else:
                    yield from self._check_hook(part)
            except Guess as guess:
                yield Skip(f"{self._path.name} {part.where}", str(guess))
                if isinstance(guess, OverLimit):
                    yield from self._problems(part.where, [(_OVER_LIMIT, f"it was not checked, as {guess}")])

    def check_in_project(self, document: dict[str, Any]) -> Iterator[Problem]:
        """Find hooks of the user's that print too much in this project, and not in every project."""
        anywhere = {name: value for name, value in self._variables.items() if name != "CLAUDE_PROJECT_DIR"}
        for hook in islice(hook_parts(document), 2 * _MOST_COMMANDS):
            if not isinstance(hook, Hook):
                continue
            fault = output_fault(self._ctx, hook, self._variables)
            if fault and not output_fault(self._ctx, hook, anywhere):
                yield from self._problems(hook.where, [fault])

    def _check_hook(self, hook: Hook) -> Iterator[Problem]:
        keys, event = hook.keys, hook.group.event
        yield from self._problems(hook.where, _key_faults(event, keys))
        if keys["type"] != "command" or keys.get("shell", "bash") != "bash":
            raise Guess("only command hooks for a POSIX shell are followed")
        identity = (event, hook.group.matcher, repr([keys.get(key) for key in ("command", "args", "if")]))
        if identity in self._seen:
            yield from self._problems(hook.where, [(codes.DUPLICATE, "it repeats an earlier hook")])
            return
        self._seen.add(identity)
        if len(self._seen) > _MOST_COMMANDS:
            raise OverLimit(f"only a file's first {_MOST_COMMANDS} commands are followed")
        if too_long := output_fault(self._ctx, hook, self._variables):
            yield from self._problems(hook.where, [too_long])
        if fault := script_fault(self._ctx, keys["command"], keys.get("args"), self._variables):
            yield from self._problems(hook.where, [fault[:2]], fault.fix)

    def _problems(
        self, where: str, faults: Iterable[Fault], fix: tuple[str, ...] | None = None
    ) -> Iterator[Problem]:
        for code, what in faults:
            yield Problem(code, f"{where}: {what}.", self._path, subject=where, fix=fix)


def _near_miss(event: str) -> Iterator[Fault]:
    by_spelling = {known.lower(): known for known in EVENTS}
    spelling = re.sub(r"[\s_-]", "", event[:60].lower())
    for nearest in difflib.get_close_matches(spelling, by_spelling, n=1, cutoff=0.85):
        if abs(len(nearest) - len(spelling)) <= 2:
            yield codes.EVENT_UNKNOWN, f"there is no such event; did you mean {by_spelling[nearest]}"


def _key_faults(event: str, hook: dict[str, Any]) -> Iterator[Fault]:
    if hook.get("timeout", 0) > _LONGEST_TIMEOUT_SECONDS:
        yield codes.TIMEOUT_IMPLAUSIBLE, "its timeout is above 600, and is counted in seconds"
    if hook.get("if") and event in _WITHOUT_A_TOOL:
        never = codes.INVALID.advising(
            "Remove `if` from the hook. It works only on events about a tool call."
        )
        yield never, f"with `if` it never fires, because {event} has no tool call to test"
    if event == "SessionStart" and hook["type"] == "prompt":
        never = codes.INVALID.advising('Use a hook of type "command" that prints the text.')
        yield never, "a prompt hook does not run on SessionStart"
    keys = [key for key in ("async", "asyncRewake", "once", "if", "shell") if hook.get(key)]
    if keys and event in BLOCKING_EVENTS:
        yield codes.CANNOT_BLOCK, f"with `{keys[0]}` it may not block"
