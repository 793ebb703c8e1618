"""Whether Codex will run the doctor's hook, which is one of the user's own hooks."""

from contextlib import suppress

from memory_doctor.core.context import CheckContext
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.hosts.codex.config import Config
from memory_doctor.hosts.codex.hooks import file_fault
from memory_doctor.hosts.codex.trust import Hook, hooks_in
from memory_doctor.watch.status import Watch, broken, is_own_command, judge_command

APPROVAL = "Start Codex, enter /hooks, and approve Memory Doctor's SessionStart and Stop hooks."


def own_hooks(disk: Disk, config: Config) -> list[Hook]:
    """The doctor's hooks in the user's config and in the hooks.json beside it."""
    file = config.user.path.with_name("hooks.json")
    hooks = list(hooks_in(config.user.path, config.user.values.get("hooks")))
    with suppress(Malformed, OSError):
        hooks += hooks_in(file, dig(read_document(disk, file, parse_json), "hooks"))
    return [hook for hook in hooks if is_own_command(hook.handler["command"])]


def watch_of(ctx: CheckContext, config: Config) -> Watch:
    """Judge each of the doctor's hooks, and return the first fault."""
    watches = [_judge(ctx, config, hook) for hook in own_hooks(ctx.disk, config)]
    return next((watch for watch in watches if watch.problem), watches[0] if watches else Watch())


def _judge(ctx: CheckContext, config: Config, hook: Hook) -> Watch:
    watch = judge_command(ctx, hook.handler["command"], hook.file)
    return watch if watch.problem else obstacle_to(ctx.disk, config, hook) or watch


def obstacle_to(disk: Disk, config: Config, hook: Hook) -> Watch | None:
    """The fault where something that only the user can change keeps the hook from running."""
    states = dig(config.user.values, "hooks", "state")
    if not config.has_hooks:
        return broken("features.hooks is false", hook.file, "Remove that setting from config.toml.")
    if hook.file != config.user.path and (fault := file_fault(disk, hook.file)):
        return broken("Codex drops all of hooks.json", hook.file, fault.advice)
    if dig(states, hook.key, "enabled") is False:
        return broken("it is switched off", hook.file, "Start Codex, enter /hooks, and switch it on.")
    if not hook.is_trusted(states):
        is_stale = dig(states, hook.key, "trusted_hash")
        why = "it has changed since it was approved" if is_stale else "it has not been approved"
        return broken(why, hook.file, APPROVAL)
    return None
