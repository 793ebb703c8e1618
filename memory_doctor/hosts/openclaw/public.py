"""What other hosts may ask about OpenClaw. They import nothing else from this package."""

from contextlib import suppress

from memory_doctor.core.context import CheckContext
from memory_doctor.hosts.openclaw.config import BadConfig, read_config
from memory_doctor.hosts.openclaw.discovery import host_for
from memory_doctor.hosts.openclaw.installs import find_installs
from memory_doctor.hosts.openclaw.releases import FASED, OPENCLAW

__all__ = ["FASED", "host_for", "is_hook_enabled"]


def is_hook_enabled(ctx: CheckContext, name: str) -> bool:
    """Whether some install has this hook's folder, and enables the hook in its config.

    A config that cannot be used is passed over: OpenClaw's own agents report it.
    """
    for install in find_installs(OPENCLAW, ctx.environment, ctx.disk):
        folders = (
            install.state / "hooks",
            install.home / ".config/openclaw/hooks",
            install.home / "openclaw/src/hooks/bundled",
        )
        with suppress(BadConfig):
            config = read_config(install, ctx.environment, ctx.disk)
            is_enabled = config.get("hooks", "internal", "entries", name, "enabled")
            if is_enabled and any(ctx.disk.look(folder / name).target for folder in folders):
                return True
    return False
