"""Codex's own cure, for instruction files that pass their shared budget."""

from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import NoCure
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.room import Room, at_most, shares_of_budget

_SUMMARY_IS_REWRITTEN = (
    "Codex writes this summary anew at each consolidation, which would undo a move and drop its pointer. "
    "Ask Codex to shorten it, and put what must always load in the AGENTS.md of Codex's own folder."
)


def _rooms(ctx: CureContext, source: Source, load: Load) -> list[Room]:
    if source.role == "index":
        raise NoCure(_SUMMARY_IS_REWRITTEN)
    sizes = shares_of_budget(ctx, load)
    return [
        Room(path, at_most(size, len), path.parent, holds_instructions=True) for path, size in sizes.items()
    ]


shorten_chain = overflow_cure(_rooms, lambda ctx, load: ("project_doc_max_bytes", "Codex's config.toml"))
