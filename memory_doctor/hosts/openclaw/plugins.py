"""The plugin in the memory slot, and the tool policy that lets the agent save."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from memory_doctor.checks.config import PLUGIN_UNAVAILABLE
from memory_doctor.checks.load import DISABLED
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import as_written, dict_of, list_of, text_of
from memory_doctor.hosts.openclaw.withheld import injects_nothing
from memory_doctor.terms import Fields

SLOT_EMPTY = declare(
    "plugin.memory.disabled",
    "info",
    "The memory slot is `none`, so the agent has no memory search. MEMORY.md still loads.",
    "Nothing, if that is intended.",
)

BUNDLED = "memory-core"
_READING_TOOLS = {"read", "web_search", "web_fetch", "memory_search", "memory_get", "message", "group:web"}
_OTHER_WRITING_TOOLS = {"edit", "apply_patch", "exec", "bash", "group:runtime"}
_PROFILES_WITHOUT_WRITE = ("minimal", "messaging")


def examine_plugin(ctx: CheckContext, setup: AgentConfig) -> Checking[Fields]:
    plugins = dict_of(setup.config.get("plugins"))
    slot = text_of(dig(plugins, "slots", "memory")) or BUNDLED
    shown = shown_setting(as_written(slot) or "")
    reason: str | None
    if slot.lower() == "none":
        reason = "the memory slot is none"
        yield Problem(SLOT_EMPTY, "No plugin holds the memory slot.", setup.install.config)
    elif reason := _refusal(plugins, slot, setup) or _absence(ctx, setup, plugins, slot):
        message = f"The memory plugin {shown} cannot run: {reason}."
        yield Problem(PLUGIN_UNAVAILABLE, message, setup.install.config, subject=shown)
    return {"configured_slot": shown, "enabled": reason is None, "reason": reason}


def check_switches(setup: AgentConfig) -> Iterator[Problem]:
    """Report the settings that keep the agent from saving notes or loading MEMORY.md."""
    config = setup.install.config
    if cause := _why_cannot_write(setup):
        yield Problem(DISABLED, f"{cause}, so the agent cannot save notes.", config, key="write")
    if injects_nothing(setup):
        message = "contextInjection is `never`, so MEMORY.md is not loaded."
        yield Problem(DISABLED, message, config, key="load")


def _why_cannot_write(setup: AgentConfig) -> str | None:
    shared, own = dict_of(setup.config.get("tools")), dict_of(setup.entry.get("tools"))
    if _covers_write(shared.get("deny")) or _covers_write(own.get("deny")):
        return "tools.deny covers `write`"
    if any(_covers_write(tools.get(key)) for tools in (shared, own) for key in ("allow", "alsoAllow")):
        return None
    if any(_is_read_only(tools.get("allow")) for tools in (shared, own)):
        return "tools.allow lacks `write`"
    profile = own.get("profile") or shared.get("profile")
    return f"The tool profile `{profile}` lacks `write`" if profile in _PROFILES_WITHOUT_WRITE else None


def _is_read_only(allowed: Any) -> bool:
    """Whether an allowlist leaves only reading tools. One of plugins' tools alone restricts nothing."""
    names = {name.strip().lower() for name in list_of(allowed) if isinstance(name, str)}
    return bool(names & _READING_TOOLS) and not names & _OTHER_WRITING_TOOLS


def _covers_write(names: Any) -> bool:
    patterns = [name.strip().lower() for name in list_of(names) if isinstance(name, str)]
    possible = {re.sub(r"\*+", "*", each) for each in patterns if _could_match_write(each)}
    return "group:fs" in patterns or any(fnmatchcase("write", pattern) for pattern in possible)


def _could_match_write(pattern: str) -> bool:
    """A quick test, which spares compiling the patterns of a long list."""
    letters = pattern.replace("*", "")
    return len(letters) <= len("write") and not letters.strip("write?")


def _refusal(plugins: dict[str, Any], slot: str, setup: AgentConfig) -> str | None:
    if plugins.get("enabled") is False:
        return "plugins.enabled is false"
    if slot in list_of(plugins.get("deny")):
        return "it is in plugins.deny"
    if setup.agent.release.allowlist_beats_slot:
        allowed = list_of(plugins.get("allow"))
        return "it is not in plugins.allow" if allowed and slot not in allowed else None
    return "its entry is disabled" if dig(plugins, "entries", slot, "enabled") is False else None


def _absence(ctx: CheckContext, setup: AgentConfig, plugins: dict[str, Any], slot: str) -> str | None:
    """Why the plugin is not installed. It may be bundled with the host, so only a broken install counts."""
    if slot == BUNDLED or "/" in slot:
        return None
    expand = partial(setup.environment.expand, base=setup.install.home)
    installed = text_of(dig(plugins, "installs", slot, "installPath"))
    loaded = map(expand, filter(None, map(text_of, list_of(dig(plugins, "load", "paths")))))
    recorded = [expand(installed)] if installed else []
    recorded += [path for path in loaded if path.name == slot]
    entries = [ctx.disk.look(path) for path in (*recorded, setup.install.state / "extensions" / slot)]
    if any(entry.target or ctx.why_unseen(entry.path) for entry in entries):
        return None
    if any(entry.is_link for entry in entries):
        return "its folder is a link that leads nowhere"
    return "its folder is gone" if recorded and entries[0].is_missing else None
