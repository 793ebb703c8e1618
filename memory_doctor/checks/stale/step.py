"""Runs the checks of stale paths and scripts on a project's instruction files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from memory_doctor.checks.stale.paths import stale_paths
from memory_doctor.checks.stale.repository import CannotTell, Instructions, Repository
from memory_doctor.checks.stale.scripts import stale_scripts
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.steps import Outcome, Skip
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of
from memory_doctor.files.git_index import GitUnreadable
from memory_doctor.files.glance import Glance
from memory_doctor.notes.tree import Note


def check_stale(ctx: CheckContext, facts: Facts) -> Iterator[Outcome]:
    """Check the instruction files of a project's agent against the checkouts that they lie in."""
    project = ctx.agent.project_folder
    if project is None:
        return
    glance = Glance(ctx.disk)
    by_root: dict[Path, list[Note]] = {}
    for real, note in _instruction_files(glance, facts).items():
        by_root.setdefault(checkout_of(glance, real.parent) or real.parent, []).append(note)
    skips: dict[Skip, None] = {}
    for root, notes in by_root.items():
        repository = ctx.disk.shared((Repository, root), partial(Repository, ctx.disk, glance, root))
        files = [ctx.disk.shared((Instructions, note.path), partial(repository.read, note)) for note in notes]
        for what, check in (("stale paths", stale_paths), ("stale scripts", stale_scripts)):
            try:
                yield from check(repository, files)
            except GitUnreadable as fault:
                skips[Skip(what, f"git cannot be asked, as {fault}")] = None
            except CannotTell as cause:
                skips[Skip(what, str(cause))] = None
    yield from skips


def _instruction_files(disk: Disk, facts: Facts) -> dict[Path, Note]:
    """By real path, so that a file and a link to it are checked once."""
    found: dict[Path, Note] = {}
    for source in facts.prompt_files:
        note, is_read = source.note, not (source.borrowed or source.is_projects or source.fate == "never")
        if source.role == "instructions" and is_read and note and note.facts and not note.is_dense:
            real = Path(disk.real(note.path))
            if real not in found or not note.linked:
                found[real] = note
    return found
