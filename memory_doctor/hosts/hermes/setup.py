"""Registers the hook with each of Hermes's profiles, as a plugin.

Hermes has a command that enables a plugin. It has none that adds one of its shell hooks.
"""

import re
from pathlib import Path
from typing import NamedTuple

from memory_doctor.commands import Command
from memory_doctor.files.parsers import Malformed, parse_yaml, read_document
from memory_doctor.hosts.hermes.discovery import KIND, discover
from memory_doctor.hosts.hermes.watch import is_enabled, plugin_folder
from memory_doctor.watch.plan import HostSetup, Plan, SetupContext, files_to_write
from memory_doctor.watch.status import PLUGIN

_PLUGIN_SOURCE = Path(__file__).with_name("plugin")
_COMMENT = re.compile(rb"(?:^|\s)#")
# Hermes appends these comments at every save. Each runs from its heading to the last line of an example.
_OWN_COMMENT = re.compile(r"^# ── (?:Security|Fallback Model) ─.*\n(?:#.*\n)*#   \w+: .*".encode(), re.M)


class _Profile(NamedTuple):
    name: str
    home: Path
    # None where its config cannot be read.
    enabled: bool | None

    def command(self, verb: str, *flags: str) -> Command:
        return Command.of(KIND, "--profile", self.name, "plugins", verb, PLUGIN, *flags)


def _profiles(ctx: SetupContext) -> list[_Profile]:
    homes = {
        agent.id.partition(":")[2]: agent.workspace.parent for agent in discover(ctx.environment, ctx.disk)
    }
    return [_Profile(name, home, _is_enabled(ctx, home / "config.yaml")) for name, home in homes.items()]


def _is_enabled(ctx: SetupContext, config: Path) -> bool | None:
    try:
        return not ctx.disk.look(config).is_missing and is_enabled(
            read_document(ctx.disk, config, parse_yaml)
        )
    except (Malformed, OSError):
        return None


def _has_comments(ctx: SetupContext, profile: _Profile) -> bool:
    """Whether the config has comments of the user's, which Hermes's command would drop."""
    config = profile.home / "config.yaml"
    text = ctx.disk.read(config, follow=True) if ctx.disk.look(config).is_file else b""
    return bool(_COMMENT.search(_OWN_COMMENT.sub(b"", text)))


def _by_hand(profile: _Profile, change: str, command: Command) -> str:
    return (
        f"{change} the list `plugins.enabled` in {profile.home / 'config.yaml'}. "
        f"This command does it too, but drops that file's comments:\n{command}"
    )


def _register(ctx: SetupContext) -> Plan:
    files: dict[Path, str] = {}
    commands, steps = [], []
    for profile in _profiles(ctx):
        if profile.enabled is None:
            # Hermes's command saves the whole config, so it is not run on one that cannot be read.
            steps.append(f"Mend {profile.home / 'config.yaml'}, which cannot be read, and run setup again.")
            continue
        files |= files_to_write(ctx, _PLUGIN_SOURCE, plugin_folder(profile.home))
        enable = profile.command("enable", "--no-allow-tool-override")
        if not profile.enabled and _has_comments(ctx, profile):
            steps.append(_by_hand(profile, f"Add {PLUGIN} to", enable))
        elif not profile.enabled:
            commands.append(enable)
    return Plan(files, tuple(commands), steps=tuple(steps))


def _remove(ctx: SetupContext) -> Plan:
    files: dict[Path, str] = {}
    commands, deletions, steps = [], [], []
    for profile in _profiles(ctx):
        folder = plugin_folder(profile.home)
        if profile.enabled and _has_comments(ctx, profile):
            steps.append(_by_hand(profile, f"Take {PLUGIN} out of", profile.command("disable")))
        elif profile.enabled:
            commands.append(profile.command("disable"))
            # Hermes disables only a plugin that it finds.
            if not ctx.disk.look(folder / "plugin.yaml").exists:
                files |= files_to_write(ctx, _PLUGIN_SOURCE, folder)
        if profile.enabled or ctx.disk.look(folder).exists:
            deletions.append(folder)
    return Plan(files, tuple(commands), tuple(deletions), tuple(steps))


SETUP = HostSetup(lambda ctx: bool(discover(ctx.environment, ctx.disk)), _register, _remove)
