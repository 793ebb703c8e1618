"""Codex runs the hook from the user's hooks.json, which is created if there is none.

A plugin would not do: in 0.177.3, a plugin's hook that is approved under the hash that Codex lists for it
counts as modified, and does not run.
"""

import json

from memory_doctor.hosts.codex.config import Config, config_or_defaults
from memory_doctor.hosts.codex.discovery import state_folder
from memory_doctor.hosts.codex.trust import Hook
from memory_doctor.hosts.codex.watch import APPROVAL, obstacle_to, own_hooks
from memory_doctor.watch.plan import HOOKED_EVENTS, HostSetup, Plan, SetupContext, group_running, hooks_file


def _is_installed(ctx: SetupContext) -> bool:
    return bool(ctx.program("codex")) or ctx.disk.look(_config(ctx).user.path.parent).is_directory


def _register(ctx: SetupContext) -> Plan:
    config, line = _config(ctx), str(ctx.hook)
    file, hooks = config.user.path.with_name("hooks.json"), own_hooks(ctx.disk, config)
    stale = [hook for hook in hooks if hook.handler["command"] != line]
    missing = [
        event for event in HOOKED_EVENTS if all(hook.event != event or hook in stale for hook in hooks)
    ]
    if not stale and not missing:
        obstacles = filter(None, (obstacle_to(ctx.disk, config, hook) for hook in hooks))
        problem = next((each.problem for each in obstacles), None)
        return Plan(steps=(problem.code.advice,) if problem else ())
    if _is_own_file(ctx, hooks) or (not hooks and ctx.disk.look(file).is_missing):
        return Plan({file: hooks_file(line)}, steps=(APPROVAL,))
    additions = [
        f"In {file}, add this to the end of the list hooks.{event}, making that list if there is none:\n"
        + json.dumps(group_running(line))
        for event in missing
    ]
    return Plan(steps=(*map(_deletion, stale), *additions, APPROVAL))


def _remove(ctx: SetupContext) -> Plan:
    hooks = own_hooks(ctx.disk, _config(ctx))
    if _is_own_file(ctx, hooks):
        return Plan(deletions=(hooks[0].file,))
    return Plan(steps=tuple(map(_deletion, hooks)))


def _is_own_file(ctx: SetupContext, hooks: list[Hook]) -> bool:
    """Whether these hooks are in a file that `setup` created, and that nobody has touched since."""
    if not hooks or hooks[0].file.is_symlink():
        return False
    return ctx.holds(hooks[0].file, hooks_file(hooks[0].handler["command"]))


def _deletion(hook: Hook) -> str:
    return f"In {hook.file}, delete the {hook.event} hook that runs this:\n{hook.handler['command']}"


def _config(ctx: SetupContext) -> Config:
    return config_or_defaults(ctx.disk, state_folder(ctx.environment, ctx.disk))


SETUP = HostSetup(_is_installed, _register, _remove)
