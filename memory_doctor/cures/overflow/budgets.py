"""Which files must shrink, and to what, for each host."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import NoCure
from memory_doctor.cures.overflow.room import CURED_SHARE, Room
from memory_doctor.hosts.claude_code import public as claude_code
from memory_doctor.hosts.hermes import public as hermes
from memory_doctor.hosts.openclaw import public as openclaw

# With less of the shared budget than this, MEMORY.md is not what is too long: the files before it are.
_SMALLEST_MEMORY = 4000
_CODEX_SUMMARY = (
    "Codex writes this summary anew at each consolidation, which would undo a move and drop its pointer. "
    "Ask Codex to shorten it, and put what must always load in the AGENTS.md of Codex's own folder."
)


def rooms_for(ctx: CureContext, source: Source, load: Load) -> list[Room]:
    """The room of each file that must shrink for this one to load whole."""
    by_kind = {"claude-code": _claude_code, "codex": _codex, "hermes": _hermes}
    return by_kind.get(ctx.diagnosis.agent.kind, _openclaw)(ctx, source, load)


def other_way(ctx: CureContext, load: Load) -> str:
    """A sentence that names the host's setting for this limit, and its file."""
    agent, check = ctx.diagnosis.agent, ctx.diagnosis.results.ctx
    if agent.kind == "codex":
        key, file = "project_doc_max_bytes", "Codex's config.toml"
    elif agent.kind == "hermes":
        key, file = hermes.limit_setting(load), ctx.name(hermes.config_path(check))
    elif setting := openclaw.limit_setting(check, load):
        key, file = setting
    else:
        return "The host has no setting for this limit."
    return f"The other way is to raise {key} in {file}."


def as_typed(ctx: CureContext, path: Path) -> str:
    """A path that means the same from any folder, without the user's name where that can be."""
    home = ctx.diagnosis.results.ctx.environment.home
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


def _claude_code(ctx: CureContext, source: Source, load: Load) -> list[Room]:
    agent = ctx.diagnosis.agent
    return [
        Room(
            load.path,
            lambda data: claude_code.index_fits(agent, data, CURED_SHARE),
            load.path.parent,
            counts_comments=bool(load.refusal) or claude_code.loads_index_verbatim(agent),
            archive_needs_front_matter=True,
        )
    ]


def _openclaw(ctx: CureContext, source: Source, load: Load) -> list[Room]:
    folder = ctx.diagnosis.agent.workspace / "memory"
    is_enough = load.own_limit is None or (source.role == "index" and load.limit >= _SMALLEST_MEMORY)
    sizes = {load.path: int(CURED_SHARE * load.limit)} if is_enough else _shares(ctx, load)
    return [
        Room(path, _within(size, openclaw.prompt_length), folder, _holds_instructions(ctx, path))
        for path, size in sizes.items()
    ]


def _codex(ctx: CureContext, source: Source, load: Load) -> list[Room]:
    if source.role == "index":
        raise NoCure(_CODEX_SUMMARY)
    return [Room(path, _within(size, len), path.parent, True) for path, size in _shares(ctx, load).items()]


def _hermes(ctx: CureContext, source: Source, load: Load) -> list[Room]:
    # The load also counts what Hermes adds to the file, and leaves out what it strips.
    excess = load.size - int(CURED_SHARE * load.limit)
    fits = _within(hermes.prompt_length(ctx.read(load.path)) - excess, hermes.prompt_length)
    agent = ctx.diagnosis.agent
    is_persona = load.path.parent == agent.state_folder
    room = Room(load.path, fits, agent.workspace if is_persona else load.path.parent, holds_instructions=True)
    if room.folder == agent.project:
        return [room]
    return [replace(room, folder_as_written=as_typed(ctx, room.folder))]


def _shares(ctx: CureContext, cut: Load) -> dict[Path, int]:
    """The new size of each file that must shrink in a shared budget. The largest give way first."""
    loads = [each.load for each in ctx.diagnosis.facts.sources if each.load and not each.load.refusal]
    own = [load for load in loads if load in ctx.diagnosis.loads]
    total = cut.limit + sum(load.loaded for load in loads[: loads.index(cut)])
    room = int(CURED_SHARE * total) - sum(load.size for load in loads if load not in own)
    wanted = [_within_own_limit(load) for load in own]
    most = _level(wanted, room)
    sizes = ((load, min(size, most)) for load, size in zip(own, wanted, strict=True))
    return {load.path: size for load, size in sizes if size < load.size}


def _within_own_limit(load: Load) -> int:
    limit = load.own_limit or load.limit
    return load.size if load.size <= limit else int(CURED_SHARE * limit)


def _level(sizes: Sequence[int], room: int) -> int:
    """The largest size such that the files fit the room when none is larger."""
    return bisect_right(range(max(sizes) + 1), room, key=lambda most: sum(min(s, most) for s in sizes)) - 1


def _within(size: int, measure: Callable[[bytes], int]) -> Callable[[bytes], bool]:
    return lambda data: measure(data) <= size


def _holds_instructions(ctx: CureContext, path: Path) -> bool:
    source = ctx.source(path)
    return source is None or source.role != "index"
