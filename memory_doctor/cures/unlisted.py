"""Tells the agent of topic files that its index does not mention."""

from collections.abc import Sequence

from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.listing import with_rows
from memory_doctor.cures.registry import cure_for
from memory_doctor.hosts.claude_code.public import index_text, is_listable
from memory_doctor.text import counted


@cure_for("content.unlisted", applies=is_listable, per="code")
def list_topic_files(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    memory = ctx.diagnosis.memory
    assert memory
    paths = {str(problem.path) for problem in problems}
    unlisted = [note for note in memory.tree.notes if note.path in paths]
    index = ctx.document(ctx.diagnosis.agent.workspace / "MEMORY.md")
    return Cure(
        "safe",
        f"MEMORY.md gains {counted(len(unlisted), 'row')}, since the agent knows only of listed notes.",
        (index.change(with_rows(ctx.disk, index.lines, memory.tree.notes, unlisted)),),
    )


@cure_for("load.no_index")
def fill_index(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    memory, path = ctx.diagnosis.memory, ctx.diagnosis.agent.workspace / "MEMORY.md"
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
