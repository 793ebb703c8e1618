"""Codex's own cure, for instruction files that pass their shared budget."""

from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import NoCure
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import Room, filling, shares_of_budget

_SUMMARY_IS_REWRITTEN = (
    "Codex writes this summary anew at each consolidation, which would undo a move and drop its pointer. "
    "Ask Codex to shorten it, and put what must always load in the AGENTS.md of Codex's own folder."
)


def _files(ctx: CureContext, source: Source, load: Load) -> list[LongFile]:
    if source.role == "index":
        raise NoCure(_SUMMARY_IS_REWRITTEN)
    return [
        LongFile(ctx, Room(path, filling(limit, "bytes", len), path.parent, holds_instructions=True))
        for path, limit in shares_of_budget(ctx, load).items()
    ]


shorten_chain = overflow_cure(_files, lambda ctx, load: ("project_doc_max_bytes", "Codex's config.toml"))
