"""Turns planned changes into steps in a safe order, or refuses them. Nothing here writes."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memory_doctor import Agent
from memory_doctor.core import redaction
from memory_doctor.cures.cure import FileChange
from repair_executor import durable, places
from repair_executor.edit_records import Content, Replacement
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
    # Text may move to a new file from any file that is replaced, and must not become readable to more people.
    widest_mode = 0o666
    for number, change in enumerate(gainers_first([each for each in changes if each.before is not None])):
        target, shown = real_target(agent, change.path), redaction.shown(str(change.path))
        with refusing(shown), places.parent_of(target) as parent:
            require_own_folder(shown, parent)
            mode = stat.S_IMODE(require_replaceable(shown, places.look(target.name, parent)).st_mode)
            before = places.read(target.name, parent)
        if before != change.before:
            raise stale(shown)
        widest_mode &= mode
        replacement = Replacement(
            number=number,
            target=str(target),
            shown_target=shown,
            temporary_name=places.temporary_name(),
            before=Content.of(before),
            after=Content.of(change.after),
            removed_mode=mode if isinstance(change, Removal) else None,
        )
        admitted.replacements.append((replacement, change))
    for change in changes:
        if change.before is None:
            _admit_creation(admitted, real_target(agent, change.path), change, widest_mode)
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


def _admit_creation(admitted: Admitted, target: Path, change: FileChange, widest_mode: int) -> None:
    """Add the steps that create a file and its missing folders, with modes like those around them."""
    shown = redaction.shown(str(change.path))
    missing = [target, *(folder for folder in target.parents if not os.path.lexists(folder))]
    with refusing(shown), places.parent_of(missing[-1]) as parent:
        require_own_folder(shown, parent)
        if places.look(missing[-1].name, parent):
            raise stale(shown)
        folder_mode = os.fstat(parent).st_mode & 0o2775 | durable.FOLDER_MODE
        file_mode = _mode_of_siblings(target.suffix, parent) & widest_mode | durable.FILE_MODE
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
                mode=file_mode if is_file else folder_mode,
            )
            admitted.creations.append((step, change.after if is_file else None))


def _mode_of_siblings(suffix: str, parent: int) -> int:
    """Return the permissions that the folder and all its files of this kind have in common."""
    mode = os.fstat(parent).st_mode & 0o664
    for name in os.listdir(parent):
        if name.endswith(suffix) and (found := places.look(name, parent)) and stat.S_ISREG(found.st_mode):
            mode &= found.st_mode
    return mode
