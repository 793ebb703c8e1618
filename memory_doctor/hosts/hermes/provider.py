"""Whether Hermes can find the memory provider that its config names."""

from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from memory_doctor.checks.config import PLUGIN_UNAVAILABLE
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.config import Config, config_path, memory_setting
from memory_doctor.hosts.hermes.install import Install
from memory_doctor.hosts.hermes.releases import RUN
from memory_doctor.terms import Fields

_BUNDLED = (
    "byterover",
    "hindsight",
    "holographic",
    "honcho",
    "mem0",
    "openviking",
    "retaindb",
    "supermemory",
)
# Hermes finds no provider of such a name and runs with its memory files alone, which is what was meant.
_MEANING_NONE = ("", "builtin", "built-in", "default", "none")
_SEARCHED_CHARACTERS = 8192


def check_provider(ctx: CheckContext, config: Config, install: Install | None) -> Checking[Fields | None]:
    """Report a provider that is absent. One in `plugins.disabled` is no fault: Hermes still runs it."""
    name, path, disk = memory_setting(config, "provider", ""), config_path(ctx), ctx.disk
    if not isinstance(name, str) or name.strip().lower() in _MEANING_NONE or "${" in name:
        return None
    shown, plugins = shown_setting(name), path.parent / "plugins"
    bundled = _bundled(install, disk)
    if name in bundled or _is_provider(plugins / name, disk):
        return {"configured_slot": shown, "enabled": True}
    cause = _cause(name, plugins, bundled, disk)
    reason = cause or "it is neither bundled with Hermes nor in the profile's plugins folder"
    if cause or (install and install.release == RUN):
        message = f"The memory provider {shown} cannot run: {reason}."
        yield Problem(PLUGIN_UNAVAILABLE, message, path, subject=shown)
    else:
        message = f"The memory provider {shown} was not found: {reason}. Another release may have it."
        yield Problem(PLUGIN_UNAVAILABLE.as_info(), message, path, subject=shown)
    return {"configured_slot": shown, "enabled": False, "reason": reason}


def _bundled(install: Install | None, disk: Disk) -> list[str]:
    if install is None:
        return list(_BUNDLED)
    folder = install.folder / "plugins/memory"
    return [name for name in disk.names_or_none(folder) if disk.look(folder / name / "__init__.py").exists]


def _is_provider(folder: Path, disk: Disk) -> bool:
    with suppress(OSError):
        start = disk.read(folder / "__init__.py", follow=True).decode(errors="replace")[:_SEARCHED_CHARACTERS]
        return "MemoryProvider" in start or "register_memory_provider" in start
    return False


def _cause(name: str, plugins: Path, bundled: list[str], disk: Disk) -> str | None:
    """The mistake that explains an absent provider, where the files show one."""
    own = disk.look(plugins / name)
    if own.is_link and not own.target:
        return "its folder is a link that leads nowhere"
    if own.is_directory:
        return "its folder has no readable __init__.py that names MemoryProvider near the top"
    if disk.look(plugins / "memory" / name).exists:
        return "its folder is in plugins/memory, and Hermes looks only directly in plugins"
    known = sorted({*bundled, *disk.names_or_none(plugins)})
    nearest = get_close_matches(name[:100].lower(), known, n=1, cutoff=0.75)
    return f"there is none of that name, but there is {shown_setting(nearest[0])}" if nearest else None
