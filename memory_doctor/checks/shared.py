"""Runs the content checks on every source that a host has found, and checks the links among its notes."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from memory_doctor import limits
from memory_doctor.checks import content, links
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import NoScaffolding, Outcome, Skip, Unparsed, Unread
from memory_doctor.files.entry import PLACEHOLDER_ERRNO, stub_of
from memory_doctor.notes.kinds import is_log
from memory_doctor.notes.links import Link, leads_somewhere, links_beyond
from memory_doctor.notes.tree import Note, NoteTree

_PROMPT_FILES = ("AGENTS.md", "CLAUDE.md", "IDENTITY.md", "MEMORY.md", "SOUL.md", "TOOLS.md", "USER.md")


def examine_content(ctx: CheckContext, facts: Facts) -> Iterator[Outcome]:
    """Check what every source holds, and record the files and folders that could not be read."""
    tree = facts.memory.tree if facts.memory else NoteTree()
    # A root that cannot be read has a finding of its own already.
    known = (problem for step in facts.steps for problem in step.of_type(Problem))
    reported = {str(problem.path) for problem in known if problem.code.name.endswith(".inaccessible")}
    faults = [*content.check_reach(tree), *content.check_access(facts.files, ctx.owner)]
    yield from (problem for problem in faults if problem.path not in reported)
    unusual = [note for note in facts.files if not note.facts or note.facts.flaws]
    yield from map(Unread, [*tree.unread_folders, *(note.path for note in unusual if not note.facts)])
    yield from (Unparsed(note.path) for note in unusual if note.is_dense)
    if flaws := (*content.check_flaws(facts.files), *content.check_junk(facts.sources)):
        sources = {source.path: source for source in reversed(facts.sources)}
        yield from (_as_curable(problem, sources.get(str(problem.path))) for problem in flaws)
    yield from content.check_identical(tree.notes)


def _as_curable(problem: Problem, source: Source | None) -> Problem:
    """Offer no cure in a file of the project's, nor for a repeat that costs nothing or records an event."""
    if problem.code.name == content.DUPLICATE.name:
        is_at_the_start = source and source.fate in ("loaded", "cut") and not source.is_projects
        if not is_at_the_start or is_log(os.path.basename(str(problem.path))):
            return replace(problem, code=problem.code.without_cure("Keep one, unless the repeat is meant."))
    elif source and source.is_projects and all(path == problem.path for path, _ in problem.places):
        advice = "This file belongs to the project, so change it by hand. If it holds a key, revoke that."
        return replace(problem, code=problem.code.without_cure(advice))
    return problem


def examine_links(ctx: CheckContext, facts: Facts, memory: Memory) -> Iterator[Outcome]:
    """Check the Markdown links of the index, and the wiki-links of every note."""
    if memory.index and memory.index.facts and not memory.index.is_dense:
        links_out = _links_out_of(ctx, memory, memory.index)
        dead = partial(_dead_among, ctx, memory, memory.index)
        unjudged = (
            [] if memory.link_bases_known else [x for x in links_out if not _stays_among_notes(x.target)]
        )
        if any(dead(unjudged)):
            yield Skip(
                "links out of the memory folder", "the folder that they would be relative to is not known"
            )
        judged = (link for link in links_out if memory.link_bases_known or _stays_among_notes(link.target))
        first = list(islice(dead(judged), limits.PROBLEMS_PER_NOTE + 1))
        problems = links.explain_dead_links(ctx, memory, memory.index, first)
        yield from content.first_problems(memory.index.path, "dead links", problems)
    others = [*memory.tree.other_files, *memory.tree.links, *(n.name for n in facts.files_beside_notes)]
    yield from ctx.disk.reuse(
        links.check_wikilinks,
        (memory.link_graph, others),
        lambda: list(links.check_wikilinks(memory, others)),
    )


def examine_evicted(ctx: CheckContext, facts: Facts) -> Iterator[Outcome]:
    """Report prompt files of which only an iCloud stub is left, and keep an empty file from their place."""
    for path in (ctx.agent.workspace / name for name in _PROMPT_FILES):
        if ctx.disk.look(path.with_name(stub_of(path.name))).exists and not ctx.disk.look(path).exists:
            yield NoScaffolding("The file is in the cloud, and an empty one would conflict with it.", path)
            if all(note.path != str(path) for note in facts.files):
                yield content.unreadable("file", str(path), PLACEHOLDER_ERRNO)
                yield Unread(str(path))


def _links_out_of(ctx: CheckContext, memory: Memory, index: Note) -> list[Link]:
    """The index's links, less those that are known to lead to a note."""
    names = set() if os.path.dirname(index.name) else {note.name for note in memory.tree.notes}
    return links_beyond(ctx.disk, index, names)


def _dead_among(ctx: CheckContext, memory: Memory, index: Note, found: Iterable[Link]) -> Iterator[Link]:
    folder = ctx.agent.workspace / os.path.dirname(index.name)
    bases = [folder, *memory.link_bases]
    if index.linked:
        bases.append(folder / os.path.dirname(ctx.disk.real(index.path)))
    return (link for link in found if not leads_somewhere(ctx.disk, ctx.environment, link.target, bases))


def _stays_among_notes(target: str) -> bool:
    path = os.path.normpath(target.partition("#")[0])
    return path.lower().endswith(".md") and os.path.dirname(path) in ("", "memory")
