"""Reports the hooks that Codex skips without a word, because the user has not approved them as they are."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.checks.config import CONFIG_IGNORED, config_problem
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Outcome, Skipped, Unread
from memory_doctor.files.disk import Disk
from memory_doctor.files.layers import Layer
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.hosts.codex.config import Config
from memory_doctor.hosts.codex.trust import Hook, hooks_in, is_well_formed
from memory_doctor.watch.status import is_own_command

UNTRUSTED = declare(
    "hooks.untrusted",
    "warn",
    "Codex skips this hook in silence. It runs a hook only after the user has approved its exact definition "
    "at its exact position in the file, and a project's hooks only in a trusted project.",
    "Start Codex, enter /hooks, and approve the hook if you trust it.",
    review="review_config",
)
_IN_UNTRUSTED_PROJECT = UNTRUSTED.advising(
    "If you trust the project, start Codex in it and say so. Then enter /hooks and approve the hook."
)


def check_hooks(ctx: CheckContext, config: Config, layers: list[Layer]) -> Iterator[Outcome]:
    """Check the hooks in each of these config files, and in the hooks.json beside it."""
    if not config.has_hooks:
        raise Skipped("features.hooks is false")
    states = dig(config.user.values, "hooks", "state")
    states = states if isinstance(states, dict) else {}
    approved = {str(dig(state, "trusted_hash")) for state in states.values()}
    for layer in layers:
        file = layer.path.with_name("hooks.json")
        events = yield from _read_hooks_file(ctx, file)
        for hook in (*hooks_in(file, events), *hooks_in(layer.path, layer.values.get("hooks"))):
            if layer is config.user and is_own_command(hook.handler["command"]):
                continue  # it has a finding of its own
            if layer not in config.layers:
                yield _skipped(hook, "its project is not trusted", is_in_trusted_file=False)
            elif dig(states, hook.key, "enabled") is not False and not hook.is_trusted(states):
                yield _skipped(hook, _why_untrusted(hook, states, approved))


class FileFault(NamedTuple):
    cause: str
    advice: str


def file_fault(disk: Disk, file: Path) -> FileFault | None:
    """Why Codex drops a hooks.json that parses, if it does. Raises `Malformed` or `OSError`."""
    document = read_document(disk, file, parse_json)
    if disk.read(file, follow=True).startswith(codecs.BOM_UTF8):
        return FileFault(
            "it starts with a byte order mark", "Save the file as UTF-8 without a byte order mark."
        )
    if not isinstance(document, dict) or document.keys() - {"hooks", "description"}:
        advice = 'Put the events inside {"hooks": {…}}, and delete any other key beside it.'
        return FileFault("its top level may hold only `hooks` and `description`", advice)
    if not is_well_formed(document.get("hooks", {})):
        advice = 'Each event holds a list of {"hooks": [{"type": "command", "command": "…"}]}.'
        return FileFault("an event, group or handler in it has the wrong shape", advice)
    return None


def _read_hooks_file(ctx: CheckContext, file: Path) -> Checking[Any]:
    if ctx.disk.look(file).is_missing:
        return None
    try:
        if (fault := file_fault(ctx.disk, file)) is None:
            return read_document(ctx.disk, file, parse_json).get("hooks")
    except (Malformed, OSError) as error:
        yield config_problem(file, error)
        yield Unread(file)
        return None
    message = f"Codex drops every hook in hooks.json: {fault.cause}."
    yield Problem(CONFIG_IGNORED.advising(fault.advice), message, file)
    return None


def _why_untrusted(hook: Hook, states: dict[str, Any], approved: set[str]) -> str:
    if hook.hash in approved:
        return "it was approved in another file or position, as when a hook is inserted before it"
    if dig(states, hook.key, "trusted_hash"):
        return "it is not the definition that was approved in this position"
    return "it has not been approved"


def _skipped(hook: Hook, why: str, *, is_in_trusted_file: bool = True) -> Problem:
    return Problem(
        UNTRUSTED if is_in_trusted_file else _IN_UNTRUSTED_PROJECT,
        f"Codex skips this {hook.event} hook: {why}.",
        hook.file,
        subject=f"hooks.{hook.event}[{hook.group}].hooks[{hook.position}]",
    )
