"""Claude Code runs the hook from a plugin, in a marketplace that is a folder of our own."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.commands import Command
from memory_doctor.hosts.claude_code.agents import config_folder
from memory_doctor.hosts.claude_code.settings import effective, user_settings
from memory_doctor.hosts.claude_code.watch import (
    HOOKS_FILE,
    NAME,
    PLUGIN,
    installed_copy,
    marketplace_folder,
    registered_command,
)
from memory_doctor.watch.plan import HostSetup, Plan, SetupContext, as_text, hooks_file

_PURPOSE = "Checks memory at the start of a conversation, and keeps a version of it after each turn."
_UNINSTALL = Command.of("claude", "plugin", "uninstall", PLUGIN)


def _is_installed(ctx: SetupContext) -> bool:
    return bool(ctx.program("claude")) or ctx.disk.look(config_folder(ctx.environment)).is_directory


def _register(ctx: SetupContext) -> Plan:
    files = {path: text for path, text in _marketplace(ctx).items() if not ctx.holds(path, text)}
    return Plan(files, tuple(_commands(ctx)))


def _commands(ctx: SetupContext) -> Iterator[Command]:
    config = config_folder(ctx.environment)
    if marketplace_folder(ctx.disk, config) != ctx.folder:
        yield Command.of("claude", "plugin", "marketplace", "add", str(ctx.folder))
    copy = installed_copy(ctx.disk, config)
    is_current = copy is not None and registered_command(ctx.disk, copy) == str(ctx.hook)
    if copy and not is_current:
        yield _UNINSTALL
    if not is_current or not effective(ctx.disk, [user_settings(config)], "enabledPlugins", PLUGIN)[0]:
        yield Command.of("claude", "plugin", "install", PLUGIN)


def _marketplace(ctx: SetupContext) -> dict[Path, str]:
    hooks, plugin = hooks_file(str(ctx.hook)), ctx.folder / NAME
    # The host names its copy after the version, so another command line must be another version.
    version = f"1.0.0-h{hashlib.sha256(hooks.encode()).hexdigest()[:8]}"
    listing = {
        "name": NAME,
        "owner": {"name": "Memory Doctor"},
        "plugins": [{"name": NAME, "source": f"./{NAME}"}],
    }
    manifest = {"name": NAME, "version": version, "description": _PURPOSE}
    return {
        ctx.folder / ".claude-plugin/marketplace.json": as_text(listing),
        plugin / ".claude-plugin/plugin.json": as_text(manifest),
        plugin / HOOKS_FILE: hooks,
    }


def _remove(ctx: SetupContext) -> Plan:
    config = config_folder(ctx.environment)
    commands = [_UNINSTALL] if installed_copy(ctx.disk, config) else []
    if marketplace_folder(ctx.disk, config):
        commands.append(Command.of("claude", "plugin", "marketplace", "remove", NAME))
    return Plan(commands=tuple(commands), deletions=(ctx.folder,) if ctx.folder.exists() else ())


SETUP = HostSetup(_is_installed, _register, _remove)
