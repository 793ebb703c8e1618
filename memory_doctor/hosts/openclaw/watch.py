"""Whether an install runs the doctor's own plugin."""

from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.commands import Command
from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import Config, list_of
from memory_doctor.hosts.openclaw.installs import Install
from memory_doctor.watch.status import PLUGIN, Watch, broken, judge_plugin

ENTRY = f"plugins.entries.{PLUGIN}"


class Obstacle(NamedTuple):
    """A setting that keeps the plugin from running, and that is the user's to change."""

    why: str
    step: str


def plugin_folder(install: Install) -> Path:
    return install.state / "extensions" / PLUGIN


def entry_in(config: Config) -> Any:
    return config.get("plugins", "entries", PLUGIN)


def policy_obstacles(config: Config) -> list[Obstacle]:
    """The settings under which the host refuses to enable the plugin."""
    found = []
    allowed = list_of(config.get("plugins", "allow"))
    if config.get("plugins", "enabled") is False:
        found.append(Obstacle("plugins.enabled is false", "Set plugins.enabled to true"))
    if PLUGIN in list_of(config.get("plugins", "deny")):
        found.append(Obstacle("it is in plugins.deny", f'Take "{PLUGIN}" out of plugins.deny'))
    if allowed and PLUGIN not in allowed:
        found.append(Obstacle("it is not in plugins.allow", f'Add "{PLUGIN}" to plugins.allow'))
    return [Obstacle(why, f"{step} in OpenClaw's config.") for why, step in found]


def missing_grants(install: Install, config: Config) -> list[Obstacle]:
    """The permissions that the plugin's two events need, and that the user has not given."""
    hooks = dig(entry_in(config), "hooks")
    lacking = {
        "allowConversationAccess": dig(hooks, "allowConversationAccess") is not True,
        "allowPromptInjection": dig(hooks, "allowPromptInjection") is False,
    }
    return [_grant(install, name) for name, is_lacking in lacking.items() if is_lacking]


def _grant(install: Install, name: str) -> Obstacle:
    command = Command(install.command("config", "set", f"{ENTRY}.hooks.{name}", "true"))
    return Obstacle(f"it has not been granted {name}", f"Approve the plugin with `{command}`.")


def check_watch(ctx: CheckContext, setup: AgentConfig) -> Checking[bool]:
    return (yield from _watch(ctx, setup.install, setup.config).report())


def _watch(ctx: CheckContext, install: Install, config: Config) -> Watch:
    folder, enabled = plugin_folder(install), dig(entry_in(config), "enabled")
    if not enabled and not ctx.disk.look(folder).exists:
        return Watch()
    watch = judge_plugin(ctx, folder, "openclaw.plugin.json", "package.json", "index.js")
    obstacles = [*policy_obstacles(config), *missing_grants(install, config)]
    if watch.problem:
        return watch
    if enabled is False:
        return broken("its plugin is disabled", install.config)
    return broken(obstacles[0].why, install.config, obstacles[0].step) if obstacles else watch
