"""Whether Claude Code will run the doctor's hook, which `setup` installs as a plugin."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.hook_shapes import Hook, hook_parts
from memory_doctor.hosts.claude_code.settings import (
    effective,
    read_settings,
    settings_in_force,
    user_settings,
)
from memory_doctor.hosts.claude_code.switches import hooks_switch
from memory_doctor.watch.status import Watch, broken, gone, is_own_command, judge_command

# The plugin and its marketplace have one name.
NAME = "memory-doctor"
PLUGIN = f"{NAME}@{NAME}"
HOOKS_FILE = "hooks/hooks.json"

_OR_STOP = "To stop watching instead, run `memory-doctor setup --remove`."


def examine_watch(ctx: CheckContext, agent: ClaudeAgent) -> Checking[bool | None]:
    """Say whether the agent is watched. A fault that all projects share is reported by the user's agent."""
    if agent.state_folder is None or not _can_run(agent, agent.state_folder):
        return None
    watch = _watch(ctx, agent, agent.state_folder)
    if watch.skip and agent.stands_for_user:
        yield watch.skip
    if watch.problem:
        is_projects = agent.role != "subagent" and agent.project is not None
        everywhere = _watch(ctx, replace(agent, project=None), agent.state_folder)
        if agent.stands_for_user or (is_projects and everywhere.watched):
            yield watch.problem
    return watch.watched


def _can_run(agent: ClaudeAgent, config: Path) -> bool:
    """Whether some conversation has this agent. A custom memory folder is kept only as a project's."""
    is_custom = agent.role == "memory" and agent.workspace.parent.parent != config / "projects"
    is_unclaimed = is_custom and not agent.partition
    return not (agent.project_gone or agent.superseded or is_unclaimed or agent.role == "plugin")


def installed_copy(disk: Disk, config: Path) -> Path | None:
    """The host's copy of the plugin, if it is installed for the user."""
    records = dig(_document(disk, _installed_plugins(config)), "plugins", PLUGIN)
    for record in records if isinstance(records, list) else ():
        if dig(record, "scope") == "user":
            return _path(dig(record, "installPath"))
    return None


def marketplace_folder(disk: Disk, config: Path) -> Path | None:
    """The folder that the host knows as the doctor's marketplace."""
    return _path(dig(_document(disk, config / "plugins/known_marketplaces.json"), NAME, "installLocation"))


def registered_command(disk: Disk, plugin: Path) -> str | None:
    """The command line in a copy of the plugin."""
    hooks = (part for part in hook_parts(_document(disk, plugin / HOOKS_FILE)) if isinstance(part, Hook))
    return next(filter(is_own_command, (hook.keys.get("command") for hook in hooks)), None)


def _watch(ctx: CheckContext, agent: ClaudeAgent, config: Path) -> Watch:
    disk, record, settings = ctx.disk, _installed_plugins(config), user_settings(config)
    copy = installed_copy(disk, config)
    if copy is None:
        return Watch()
    enabled, file = effective(disk, agent.settings_files, "enabledPlugins", PLUGIN)
    if enabled is None and disk.look(settings).exists and _is_dropped(disk, settings):
        why = "Claude Code ignores the settings file that enables it"
        return broken(why, settings, "Correct settings.json, as its own finding says.")
    if not enabled:
        advice = None if file in (None, settings) else f"Take {PLUGIN} out of enabledPlugins in this file."
        return broken("its plugin is disabled", file or settings, advice)
    if switch := hooks_switch(ctx, agent):
        file = effective(disk, agent.settings_files, "disableAllHooks")[1]
        return broken(switch, file or settings, f"Remove that setting. {_OR_STOP}")
    # The host loads the plugin in place, from the state folder. No diagnosis reads there, so the command
    # is taken from the host's copy, which `setup` keeps the same.
    market, copy = marketplace_folder(disk, config), agent.paths.outside(copy)
    if market is None:
        return broken("its plugin's folder is gone", record)
    if (line := registered_command(disk, copy)) is None:
        return gone(ctx, "plugin's folder", copy, record)
    if not disk.look(hooks := agent.paths.outside(market / NAME / HOOKS_FILE)).is_file:
        return gone(ctx, "plugin's folder", hooks, record)
    return judge_command(ctx, line, record)


def _is_dropped(disk: Disk, settings: Path) -> bool:
    try:
        return read_settings(disk, settings) != settings_in_force(disk, settings)
    except (Malformed, OSError):
        return True


def _installed_plugins(config: Path) -> Path:
    return config / "plugins/installed_plugins.json"


def _document(disk: Disk, path: Path) -> dict[str, Any]:
    with suppress(Malformed, OSError):
        return read_settings(disk, path)
    return {}


def _path(value: object) -> Path | None:
    return Path(value) if isinstance(value, str) and value.startswith("/") and "\0" not in value else None
