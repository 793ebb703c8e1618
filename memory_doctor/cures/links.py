"""Mends a link that means exactly one file, and drops index rows that lead nowhere."""

import os
import re
from collections.abc import Iterable, Sequence

from memory_doctor.checks.links import LINK_DEAD, WIKILINK_DEAD
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.rules import cure_for
from memory_doctor.markdown import parse
from memory_doctor.markdown.outline import Outline
from memory_doctor.markdown.references import link_destination, link_key
from memory_doctor.offsets import spliced
from memory_doctor.text import counted, printable


@cure_for(LINK_DEAD, applies=lambda problem: problem.meant is not None)
def mend_links(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    names = {each.key: os.path.relpath(str(each.meant), document.path.parent) for each in problems}
    return corrected(
        ctx, "link", problems, FileChange(document.path, document.data, relinked(document, names))
    )


@cure_for(LINK_DEAD, applies=lambda problem: problem.is_spare_row)
def drop_dead_rows(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    gone = {problem.line - 1 for problem in problems if problem.line}
    outline = Outline(document.lines)
    above = (outline.heading_over(row) for row in gone)
    sections = {each.lines.start for at in above if at is not None for each in outline.paths[at]}
    return Cure(
        "review",
        f"{ctx.name(document.path)} loses {counted(len(problems), 'row')} whose file does not exist.",
        (document.change(outline.without_empty_sections(sections - {outline.title}, gone)),),
        "If a row said something that is written nowhere else, put that in a note.",
    )


@cure_for(WIKILINK_DEAD, applies=lambda problem: problem.meant is not None)
def mend_wikilinks(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    stems = {problem.key: problem.meant.stem for problem in problems if problem.meant}
    data, edits = document.data, []
    for start, end, target in parse.wikilinks(data):
        if stem := stems.get(link_key(target)):
            edits.append((start, end, data[start:end].replace(target.encode(), os.fsencode(stem), 1)))
    return corrected(ctx, "wiki-link", problems, FileChange(document.path, data, spliced(data, edits)))


def relinked(document: Document, names: dict[str, str]) -> bytes:
    """The document with each of these link targets changed to its file name. A `#fragment` stays."""
    edits = set()
    for link in parse.links(document.data):
        if link.target in names:
            old = link.target.partition("#")[0].encode()
            new = link_destination(names[link.target]).encode()
            edits |= {(start, start + len(old), new) for start in _places_of(old, link, document)}
    return spliced(document.data, edits)


def _places_of(target: bytes, link: parse.Span, document: Document) -> Iterable[int]:
    """Where a link's target is written: in the link or its definition, and in a label that repeats it."""
    data, spelt = document.data, re.escape(target)
    inline = re.compile(rb"\]\(\s*<?(%b)" % spelt).search(data, link.start, link.end)
    found = inline or re.search(rb"(?m)^ {0,3}\[[^\]\n]+\]:\s*<?(%b)(?![^\s>#])" % spelt, data)
    if found is None:
        raise NoCure(
            f"A link in {printable(document.path.name)} is written with escapes. Correct it by hand."
        )
    is_repeated = inline and b"." in target and data.startswith(b"[%b]" % target, link.start)
    return (found.start(1), link.start + 1) if is_repeated else (found.start(1),)


def corrected(ctx: CureContext, what: str, problems: Sequence[Problem], change: FileChange) -> Cure:
    """The cure that makes this change to some links, each of which can mean only one file."""
    name = ctx.name(change.path)
    why = f"Only one file can be meant, so {name} has {counted(len(problems), what)} corrected."
    return Cure("safe", why, (change,))
