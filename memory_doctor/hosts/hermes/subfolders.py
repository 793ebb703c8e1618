"""The project files of subfolders, which Hermes adds to the result of the first tool call that gets there.

They have other hosts' names, and are mostly written for those. So what Hermes misses of them is information.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.core.steps import Checking, Outcome
from memory_doctor.hosts.hermes.budget import Budget, withheld
from memory_doctor.hosts.hermes.discovery import CLAUDE_FILES, OWN_PROJECT_FILES
from memory_doctor.hosts.hermes.instructions import files_in, parse
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.releases import Release
from memory_doctor.hosts.hermes.scanner import Scanner, Stretch
from memory_doctor.instructions.loader import load_instructions
from memory_doctor.instructions.rules import Lookup, Miss, Origin, Rules

_LIMIT_NAME = "Hermes's for a subfolder's file"
_EARLY_LIMIT, _BUDGET = 8000, Budget(32_000, _LIMIT_NAME)
_ONLY_AT_THE_START = Miss("wrong place", "Hermes reads it only when it starts in that folder or below")


def examine_subfolders(ctx: CheckContext, scanner: Scanner, release: Release) -> Checking[list[Source]]:
    sources = []
    for each in _examine(ctx, scanner, release):
        if isinstance(each, Source):
            sources.append(each)
        else:
            yield replace(each, code=each.code.as_info()) if isinstance(each, Problem) else each
    return sources


def _examine(ctx: CheckContext, scanner: Scanner, release: Release) -> Iterator[Source | Outcome]:
    names = (*release.agents_files, *CLAUDE_FILES, ".cursorrules")
    folders = ctx.project.folders_with((*names, *OWN_PROJECT_FILES)) if ctx.project else []
    rules = Rules(parse=partial(parse, ctx.disk), in_subfolder="when a tool call reaches {}")
    sources = yield from load_instructions(ctx, rules, (_lookup(ctx, each, names) for each in folders))
    fitted = yield from _fit(ctx, scanner, release, [each for each in sources if each.fate == "on_demand"])
    yield from (fitted.get(each.path, each) for each in sources)


def _lookup(ctx: CheckContext, folder: Path, names: Sequence[str]) -> Lookup:
    return Lookup(
        [[path] for path in files_in(ctx.disk, [folder], names)],
        Origin(folder=folder),
        skips_blank=True,
        hidden=lambda path, winner: Miss("shadowed", f"{winner.name} takes its place"),
        near_misses=lambda winner: (
            (path, _ONLY_AT_THE_START) for path in files_in(ctx.disk, [folder], OWN_PROJECT_FILES)
        ),
    )


def _fit(
    ctx: CheckContext, scanner: Scanner, release: Release, sources: list[Source]
) -> Checking[dict[str, Source]]:
    """The final records by path. The files are scanned together, since each scan starts a process."""
    read = [(each, Stretch.of(Reading(ctx.disk, each.note))) for each in sources if each.note]
    blocked = yield from scanner.scan_files([stretch for _, stretch in read])
    return {
        source.path: withheld(stretch.reading) if is_blocked else source._replace(load=_cut(stretch, release))
        for (source, stretch), is_blocked in zip(read, blocked, strict=True)
    }


def _cut(stretch: Stretch, release: Release) -> Load | None:
    """Early releases keep a long file's start, and later ones both its ends."""
    reading, start, size = stretch.reading, stretch.start, len(stretch.text)
    limit, cut = (
        (_EARLY_LIMIT, range(_EARLY_LIMIT, size)) if release.is_early else (_BUDGET.limit, _BUDGET.lost(size))
    )
    if not cut:
        return None
    lost = reading.lines_losing(start + cut.start, start + cut.stop)
    return Load(
        reading.path,
        "codepoints",
        size,
        limit,
        size - len(cut),
        _LIMIT_NAME,
        False,
        lost,
        cut.start,
        is_incidental=True,
    )
