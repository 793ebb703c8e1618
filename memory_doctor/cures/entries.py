"""Writes a Hermes store in the layout that Hermes itself writes."""

from collections.abc import Iterable, Sequence

from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.registry import cure_for
from memory_doctor.hosts.hermes.public import join_entries, split_entries


@cure_for("content.entry_format")
def write_own_layout(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    entries, source = entries_of(document), ctx.source(document.path)
    if source and source.load and (longest := max(map(len, entries), default=0)) > source.load.limit:
        raise NoCure(
            f"One entry of {document.path.name} holds {longest:,} characters, and the whole store may hold "
            f"{source.load.limit:,}. Shorten that entry, "
            f"or raise memory.{source.load.limit_name} in config.yaml."
        )
    return Cure(
        "safe",
        "Hermes edits only a store that has its own layout, so the spacing between the entries is made that.",
        (holding(document, entries),),
    )


def entries_of(document: Document) -> list[str]:
    """The entries as Hermes sees them: a lone carriage return ends a line, and a BOM is text."""
    return split_entries(document.data.decode().replace("\r\n", "\n").replace("\r", "\n"))


def holding(document: Document, entries: Iterable[str]) -> FileChange:
    """The change that leaves a store with these entries. It keeps its kind of line end, and a last one."""
    text = join_entries(entries)
    # Trimming an entry can bare a § at its edge, which then separates too.
    while (settled := join_entries(split_entries(text))) != text:
        text = settled
    if text and document.data.endswith(b"\n") and not text.endswith("\n§"):
        text += "\n"
    return FileChange(document.path, document.data, text.replace("\n", document.newline).encode())
