"""What other hosts may ask about OpenClaw. They import nothing else from this package."""

from contextlib import suppress

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Load
from memory_doctor.hosts.openclaw.config import BadConfig, read_config
from memory_doctor.hosts.openclaw.installs import find_installs
from memory_doctor.hosts.openclaw.releases import OPENCLAW
from memory_doctor.hosts.openclaw.roster import ClawAgent
from memory_doctor.offsets import JS_WHITESPACE, utf16_length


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


def prompt_length(data: bytes) -> int:
    """What a prompt file with these bytes counts against the limits."""
    return utf16_length(data.decode().rstrip(JS_WHITESPACE))


def limit_setting(ctx: CheckContext, load: Load) -> tuple[str, str] | None:
    """The key that sets a prompt file's limit and the name of its file, or None for a fixed limit."""
    agent = ctx.agent
    key = next(
        (key for key in ("bootstrapMaxChars", "bootstrapTotalMaxChars") if key in load.limit_name), None
    )
    if key is None or not isinstance(agent, ClawAgent):
        return None
    own = " (or the same key in the agent's own entry)" if agent.release.has_limits_per_agent else ""
    file = ctx.namer.name(agent.install.config) if agent.install else f"{agent.kind}.json"
    return f"agents.defaults.{key}{own}", file
