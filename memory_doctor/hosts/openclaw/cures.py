"""OpenClaw's own cure, for a prompt file that passes its own limit or the shared budget."""

from pathlib import Path

from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import Room, filling, shares_of_budget
from memory_doctor.hosts.openclaw.discovery import ClawAgent
from memory_doctor.offsets import JS_WHITESPACE, utf16_length

# With less of the shared budget than this, MEMORY.md is not what is too long: the files before it are.
_SMALLEST_MEMORY = 4000
_LIMIT_SETTINGS = ("bootstrapMaxChars", "bootstrapTotalMaxChars")


def _files(ctx: CureContext, source: Source, load: Load) -> list[LongFile]:
    is_enough = load.own_limit is None or (source.role == "index" and load.limit >= _SMALLEST_MEMORY)
    limits = {load.path: load.limit} if is_enough else shares_of_budget(ctx, load)
    folder = ctx.agent.workspace / "memory"
    return [
        LongFile(
            ctx, Room(path, filling(limit, "utf16", _prompt_length), folder, _holds_instructions(ctx, path))
        )
        for path, limit in limits.items()
    ]


def _prompt_length(data: bytes) -> int:
    return utf16_length(data.decode().rstrip(JS_WHITESPACE))


def _holds_instructions(ctx: CureContext, path: Path) -> bool:
    source = ctx.source(path)
    return source is None or source.role != "index"


def _setting(ctx: CureContext, load: Load) -> tuple[str, str] | None:
    agent, key = ctx.agent, next((key for key in _LIMIT_SETTINGS if key in load.limit_name), None)
    if key is None or not isinstance(agent, ClawAgent):
        return None
    own = " (or the same key in the agent's own entry)" if agent.release.has_limits_per_agent else ""
    return f"agents.defaults.{key}{own}", ctx.name(
        agent.install.config
    ) if agent.install else f"{agent.kind}.json"


shorten_prompt_file = overflow_cure(_files, _setting)
