"""What keeps an agent from saving: toolsets without the memory tool, and saves that await approval."""

from collections.abc import Iterator, Mapping

from memory_doctor.checks.layouts import MemoryFile
from memory_doctor.checks.load import DISABLED, IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.hermes.config import Config, config_path, memory_setting
from memory_doctor.hosts.hermes.entries import MemoryFileSpec
from memory_doctor.text import counted

_WITH_MEMORY_TOOL = ("memory", "coding", "all", "*")
# Platforms on which nobody talks to the agent, where doing without memory is a common choice.
_UNATTENDED = ("cron", "webhook")
_PARKED = IGNORED.advising(
    "In Hermes, list them with `/memory pending`, then `/memory approve` or `/memory reject` each. "
    "To save without approval, set memory.write_approval to false."
)


def check_saving(
    ctx: CheckContext, config: Config, files: Mapping[MemoryFileSpec, MemoryFile]
) -> Iterator[Problem]:
    in_use = {spec: note for spec, (_, note) in files.items() if memory_setting(config, spec.switch, True)}
    filled = [spec.name for spec, note in in_use.items() if note and note.is_filled]
    if in_use:
        yield from _check_toolsets(ctx, config, filled)
    yield from _check_parked(ctx)


def _check_toolsets(ctx: CheckContext, config: Config, filled: list[str]) -> Iterator[Problem]:
    """Report a missing memory tool. The files still load. For an agent with no entry yet, it is info."""
    path, code = config_path(ctx), DISABLED if filled else DISABLED.as_info()
    denied, platforms = dig(config, "agent", "disabled_toolsets"), config.get("platform_toolsets")
    if isinstance(denied, list) and "memory" in denied:
        for name in filled or ["MEMORY.md"]:
            message = f"agent.disabled_toolsets holds memory, so {name} is not kept up."
            yield Problem(code, message, path, subject=name)
        return
    for platform, toolsets in platforms.items() if isinstance(platforms, dict) else ():
        if isinstance(toolsets, list) and not any(map(_has_memory_tool, toolsets)):
            setting = f"platform_toolsets.{shown_setting(str(platform))}"
            message = f"{setting} leaves out memory, so the agent cannot save on that platform."
            yield Problem(code.as_info() if platform in _UNATTENDED else code, message, path, subject=setting)


def _has_memory_tool(toolset: object) -> bool:
    is_bundle = isinstance(toolset, str) and toolset.startswith("hermes-") and toolset != "hermes-webhook"
    return is_bundle or toolset in _WITH_MEMORY_TOOL


def _check_parked(ctx: CheckContext) -> Iterator[Problem]:
    """Count the saves that `memory.write_approval` has parked. They stay there when it is turned off."""
    folder = config_path(ctx).parent / "pending/memory"
    if parked := sum(name.endswith(".json") for name in ctx.disk.names_or_none(folder)):
        message = (
            f"memory.write_approval has parked {counted(parked, 'save')}, which no memory file holds yet."
        )
        yield Problem(_PARKED, message, folder)
