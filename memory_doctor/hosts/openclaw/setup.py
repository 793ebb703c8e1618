"""Registers the hook with each OpenClaw profile, as a plugin that serves all of its agents.

A hook pack would not do: naming one in the config can switch off the bundled hooks, which save memory.
"""

from collections.abc import Iterator
from pathlib import Path

from memory_doctor.commands import Command
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw import releases, watch
from memory_doctor.hosts.openclaw.config import BadConfig, Config, read_config
from memory_doctor.hosts.openclaw.detection import detect_release
from memory_doctor.hosts.openclaw.installs import Install, find_installs
from memory_doctor.watch.plan import HostSetup, Plan, SetupContext, files_to_write
from memory_doctor.watch.status import PLUGIN

_PLUGIN_SOURCE = Path(__file__).with_name("plugin")
KIND = releases.OPENCLAW.kind


def _installs(ctx: SetupContext) -> Iterator[tuple[Install, Config | None]]:
    """Each install with its config, which is None where it cannot be read."""
    for install in find_installs(releases.OPENCLAW, ctx.environment, ctx.disk):
        try:
            yield install, read_config(install, ctx.environment, ctx.disk)
        except BadConfig:
            yield install, None


def _command(install: Install, *words: str) -> Command:
    """Make a command for this install. Without a profile, the host finds its folder as the doctor did."""
    return Command(install.command(*words) if install.profile else (KIND, *words))


def _mend(install: Install) -> str:
    return f"Mend {install.config}, which cannot be read, and run this again."


def _register(ctx: SetupContext) -> Plan:
    files: dict[Path, str] = {}
    commands, steps = [], []
    for install, config in _installs(ctx):
        if config is None:
            steps.append(_mend(install))
        elif detect_release(install, config, ctx.disk) is releases.EARLY:
            steps.append(f"Update OpenClaw: {install.config} is from a release too old to be watched.")
        else:
            files |= files_to_write(ctx, _PLUGIN_SOURCE, watch.plugin_folder(install))
            refusals = watch.policy_obstacles(config)
            if not refusals and dig(watch.entry_in(config), "enabled") is not True:
                commands.append(_command(install, "plugins", "enable", PLUGIN))
            steps += [each.step for each in (*refusals, *watch.missing_grants(install, config))]
    if files or commands:
        steps.append("Restart OpenClaw's gateway, if one is running, so that it loads the plugin.")
    return Plan(files, tuple(commands), steps=tuple(steps))


def _remove(ctx: SetupContext) -> Plan:
    commands, deletions, steps = [], [], []
    for install, config in _installs(ctx):
        folder = watch.plugin_folder(install)
        if config is None:
            steps.append(_mend(install))
            continue
        if watch.entry_in(config) is not None:
            commands.append(_command(install, "config", "unset", watch.ENTRY))
        if ctx.disk.look(folder).exists:
            deletions.append(folder)
    return Plan({}, tuple(commands), tuple(deletions), tuple(steps))


SETUP = HostSetup(lambda ctx: any(_installs(ctx)), _register, _remove)
