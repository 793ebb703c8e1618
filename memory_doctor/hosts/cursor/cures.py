"""Cursor's own cures: for a rule's name and frontmatter, and for a shared file that passes the limit."""

from collections.abc import Sequence
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import Room, filling
from memory_doctor.cures.rules import cure_for
from memory_doctor.hosts.cursor.header import DASHES, header_of
from memory_doctor.hosts.cursor.misreadings import misreadings_of
from memory_doctor.hosts.cursor.rule_files import HEADER_KEY, NO_HEADER

_ALWAYS = (DASHES, "alwaysApply: true", DASHES, "")
_NOW_ALWAYS = (
    "It now applies always. To narrow that, put `globs` or a `description` in the place of alwaysApply."
)


@cure_for(IGNORED, applies=lambda problem: problem.key.startswith(HEADER_KEY))
def mend_frontmatter(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    header, keys = header_of(text := document.data.decode()), {problem.key for problem in problems}
    assert header
    replacements: dict[int, list[str]] = {}
    for each in misreadings_of(header, text):
        if HEADER_KEY + each.key in keys and each.line not in replacements:
            replacements |= {each.line + below: [] for below in range(each.length)} | {
                each.line: [each.mended]
            }
    description = "Cursor reads frontmatter line by line, so it is rewritten in the form that Cursor knows."
    return Cure("review", description, (document.replace(replacements),))


@cure_for(IGNORED, applies=lambda problem: problem.key == NO_HEADER.key)
def add_frontmatter(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    change = document.change(_with_frontmatter(document))
    return Cure("review", "Cursor drops a rule without frontmatter, so it gets some.", (change,), _NOW_ALWAYS)


@cure_for(
    IGNORED,
    applies=lambda problem: problem.meant is not None and problem.meant.suffix == ".mdc",
    per="finding",
)
def copy_as_a_rule(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    (problem,) = problems
    assert problem.meant
    document, name = ctx.document(str(problem.path)), Path(str(problem.path)).name
    has_header = header_of(document.data.decode()) is not None
    data = document.data if has_header else document.encode(_with_frontmatter(document))
    return Cure(
        "review",
        f"Cursor reads only .mdc files there, so {name} is copied to {problem.meant.name}.",
        (ctx.copy(document.path, problem.meant, data),),
        f"{name} is no longer needed, and you can delete it." + f" {_NOW_ALWAYS}" * (not has_header),
        inherits_faults=True,
    )


def _with_frontmatter(document: Document) -> list[str]:
    if document.text.lstrip().startswith(DASHES) or any(
        line.startswith(("alwaysApply:", "globs:")) for line in document.lines
    ):
        raise NoCure(
            f"{document.path.name} has fields of its own. Put them first, between two lines of {DASHES}."
        )
    return [*_ALWAYS, *document.lines]


def _files(ctx: CureContext, source: Source, load: Load) -> list[LongFile]:
    room = Room(load.path, filling(load.limit, "bytes", len), load.path.parent, holds_instructions=True)
    return [LongFile(ctx, room)]


shorten = overflow_cure(_files)
