"""Claude Code's own cures: for its index and its limits, its imports, and a memory folder that moved."""

from collections.abc import Sequence

from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, Fill, NoCure
from memory_doctor.cures.former_homes import former_home_cure
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import Room
from memory_doctor.cures.rules import cure_for
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.body import MOST_BYTES
from memory_doctor.hosts.claude_code.index_load import read_index
from memory_doctor.hosts.claude_code.new_index import index_text
from memory_doctor.notes.tree import walk_notes


@cure_for("load.no_index")
def fill_index(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    memory, path = ctx.diagnosis.memory, ctx.agent.workspace / "MEMORY.md"
    assert memory
    text = index_text(ctx.disk, memory.tree.notes)
    if not text:
        raise NoCure(
            "The names of the topic files hold keys, which no index should repeat. Rename the files."
        )
    if ctx.exists(path):
        change = ctx.document(path).change(text.splitlines())
    else:
        change = FileChange(path, None, text.encode())
    return Cure(
        "safe", "MEMORY.md lists the topic files, since the agent knows only of those there.", (change,)
    )


def _index(ctx: CureContext, source: Source, load: Load) -> list[LongFile]:
    # The frontmatter and comments of a subagent's index count against its limits.
    verbatim = isinstance(ctx.agent, ClaudeAgent) and ctx.agent.role == "subagent"

    def fill(data: bytes) -> Fill:
        if len(data) > MOST_BYTES:
            return Fill(len(data), MOST_BYTES, "bytes")
        measured = read_index(load.path, data.decode(), verbatim=verbatim).load
        return Fill(measured.size, measured.limit, measured.unit)

    counts_comments = bool(load.refusal) or verbatim
    room = Room(
        load.path, fill, load.path.parent, counts_comments=counts_comments, archive_needs_front_matter=True
    )
    return [LongFile(ctx, room)]


shorten_index = overflow_cure(_index)
bring_topics_over = former_home_cure(lambda disk, folder: walk_notes(disk, folder, folder).notes)
