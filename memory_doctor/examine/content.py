"""Runs the content checks on whatever Markdown memory a host has found."""

import os

from memory_doctor.checks import content, links
from memory_doctor.core.memory import Memory
from memory_doctor.examine.examination import Examination
from memory_doctor.scan.notes import Note
from memory_doctor.scan.targets import Link, leads_somewhere, links_beyond


def examine_contents(exam: Examination, memory: Memory) -> None:
    notes, files = memory.tree.notes, memory.files
    with exam.step("content"):
        # A root that cannot be read has a finding of its own already.
        reported = {str(p.path) for p in exam.problems if p.code.name.endswith(".inaccessible")}
        unread = [*content.check_reach(memory.tree), *content.check_access(files, exam.owner)]
        exam.report(problem for problem in unread if problem.path not in reported)
        exam.report(content.check_flaws(files))
        exam.report(content.check_identical(notes))
    with exam.step("links"):
        if memory.index and memory.index.facts:
            exam.report(links.dead_links(memory.index.path, _dead_in_index(exam, memory, memory.index)))
        others = [*memory.tree.other_files, *memory.tree.links, *(n.name for n in memory.prompt_files)]
        exam.report(
            exam.disk.reuse(
                links.check_wikilinks,
                (memory.link_graph, others),
                lambda: list(links.check_wikilinks(memory, others)),
            )
        )


def _dead_in_index(exam: Examination, memory: Memory, index: Note) -> list[Link]:
    folder = exam.agent.workspace / os.path.dirname(index.name)
    bases = [folder, *memory.link_bases]
    if index.linked:
        bases.append(folder / os.path.dirname(exam.disk.real(index.path)))
    names = {note.name for note in memory.tree.notes} if folder == exam.agent.workspace else set()
    dead = [
        link
        for link in links_beyond(exam.disk, index, names)
        if not leads_somewhere(exam.disk, exam.environment, link.target, bases)
    ]
    judged = [link for link in dead if memory.surroundings_known or _stays_among_notes(link.target)]
    if len(judged) < len(dead):
        exam.skip("links out of the memory folder", "the folder that they would be relative to is not known")
    return judged


def _stays_among_notes(target: str) -> bool:
    path = os.path.normpath(target.partition("#")[0])
    return path.lower().endswith(".md") and os.path.dirname(path) in ("", "memory")
