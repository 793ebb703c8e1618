"""Turns planned changes into steps in a safe order, or refuses them. Nothing here writes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from pathlib import Path

from memory_doctor import Agent
from memory_doctor.core import redaction
from memory_doctor.cures.cure import FileChange
from memory_doctor.files.access import Access, common_to
from repair_executor import durable, places
from repair_executor.edit_records import Content, Removed, Replacement
from repair_executor.editing.refusals import refusing, require_own_folder, require_replaceable, stale
from repair_executor.records import Step


@dataclass(frozen=True, slots=True)
class Removal(FileChange):
    """Takes a file away. It is exchanged for an empty one first, so its text is kept as in any edit."""

    after: bytes = b""


@dataclass
class Admitted:
    """The steps of an edit. Creations come first, each with its bytes, or None for a folder."""

    creations: list[tuple[Step, bytes | None]] = field(default_factory=list)
    replacements: list[tuple[Replacement, FileChange]] = field(default_factory=list)


def admit(agent: Agent, changes: Sequence[FileChange]) -> Admitted:
    admitted = Admitted()
    replaced: list[Path] = []
    for number, change in enumerate(gainers_first([each for each in changes if each.before is not None])):
        target, shown = real_target(agent, change.path), redaction.shown(str(change.path))
        with refusing(shown), places.parent_of(target) as parent:
            require_own_folder(shown, parent)
            owner = require_replaceable(shown, places.look(target.name, parent)).st_uid
            before, access = places.read(target.name, parent), Access.of(target)
        if before != change.before:
            raise stale(shown)
        replacement = Replacement(
            number=number,
            target=str(target),
            shown_target=shown,
            temporary_name=places.temporary_name(),
            before=Content.of(before),
            after=Content.of(change.after),
            removed=Removed(owner=owner, access=access) if isinstance(change, Removal) else None,
        )
        admitted.replacements.append((replacement, change))
        replaced.append(target)
    for change in changes:
        if change.before is None:
            _admit_creation(admitted, real_target(agent, change.path), change, replaced)
    return admitted


def real_target(agent: Agent, path: Path) -> Path:
    """Resolve the links in the agent's own folder, which the user chose, and none below it."""
    root = max(
        (root for root in agent.roots if root in path.parents), key=lambda r: len(r.parts), default=None
    )
    if root is None:
        return path
    real_root = agent.real_workspace if root == agent.workspace else os.path.realpath(root)
    return real_root / path.relative_to(root)


def gainers_first(changes: Sequence[FileChange]) -> list[FileChange]:
    """Order the changes so that a line arrives in its new file before it leaves its old one.

    Where files trade lines in a circle there is no such order, and the one that grows most goes first.
    """
    waiting = []
    for change in sorted(changes, key=lambda each: len(each.before or b"") - len(each.after)):
        before, after = _lines(change.before or b""), _lines(change.after)
        waiting.append((change, before - after, after - before))
    ordered = []
    while waiting:
        arriving = set[bytes]().union(*(gained for _, _, gained in waiting))
        ready = next((n for n, (_, lost, _) in enumerate(waiting) if lost.isdisjoint(arriving)), 0)
        ordered.append(waiting.pop(ready)[0])
    return ordered


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}


def _admit_creation(admitted: Admitted, target: Path, change: FileChange, replaced: Sequence[Path]) -> None:
    """Add the steps that create a file and its missing folders."""
    shown = redaction.shown(str(change.path))
    missing = [target, *(folder for folder in target.parents if not os.path.lexists(folder))]
    with refusing(shown), places.parent_of(missing[-1]) as parent:
        require_own_folder(shown, parent)
        if places.look(missing[-1].name, parent):
            raise stale(shown)
        access = change.access or _access_among(target, missing[-1].parent, replaced)
        # Text that comes from elsewhere may have been private by its folder alone.
        folder_mode = None if change.access else os.fstat(parent).st_mode & 0o2775 | durable.FOLDER_MODE
    planned = {step.target for step, _ in admitted.creations}
    for path, shown_path in reversed(list(zip(missing, (change.path, *change.path.parents), strict=False))):
        is_file = path == target
        if is_file or str(path) not in planned:
            step = Step(
                proposal_id=f"edit-{len(admitted.creations)}",
                action="create_file" if is_file else "create_directory",
                target=str(path),
                shown_target=redaction.shown(str(shown_path)),
                temporary_name=places.temporary_name(),
                sha256=Content.of(change.after).sha256 if is_file else None,
                mode=None if is_file else folder_mode,
                access=access if is_file else None,
            )
            admitted.creations.append((step, change.after if is_file else None))


def _access_among(target: Path, folder: Path, replaced: Sequence[Path]) -> Access:
    """What a new file's neighbours have in common with the files from which its text may come."""
    siblings = []
    for entry in list(os.scandir(folder)):
        if entry.name.endswith(target.suffix) and entry.is_file(follow_symlinks=False):
            with suppress(FileNotFoundError):
                siblings.append(Access.of(entry))
    holder = Access.of(folder)
    access = common_to([Access.for_text(each, target) for each in replaced] or siblings or [holder])
    mode = reduce(and_, (each.mode for each in (holder, *siblings)), access.mode & 0o664)
    return access._replace(mode=mode | durable.FILE_MODE)
