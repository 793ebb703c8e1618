"""Says why a change may not be written, before anything is. The executor checks again as it writes."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.redaction import shown
from memory_doctor.cures.context import IS_A_LINK, CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.overflow.archive import is_archive
from memory_doctor.errors import errno_name
from memory_doctor.files import posix
from memory_doctor.files.fence import is_within
from memory_doctor.markdown.parse import is_markdown
from memory_doctor.notes.kinds import is_instruction_text

_NOT_ITS_FOLDER = "lies in a folder that is not this agent's to write."


def editable(ctx: CureContext, cure: Cure) -> Cure:
    """Like `writable`, and refuse a file of the project's own, or one that is not Markdown."""
    for change in (each for each in cure.changes if each.before is not None):
        target, source = ctx.target(change.path), ctx.source(change.path)
        if not is_markdown(target):
            raise NoCure(f"{ctx.name(change.path)} is not Markdown. Change it by hand.")
        is_linked_readme = target != change.path and not is_instruction_text(target.name)
        if is_linked_readme or (source and source.is_projects):
            raise NoCure(f"{ctx.name(target)} belongs to the project. Change it by hand.")
    return writable(ctx, cure)


def writable(ctx: CureContext, cure: Cure) -> Cure:
    """Return the cure with each linked file's change at its target, or raise `NoCure` with the cause."""
    changes, sentences = [], [cure.description]
    for change in cure.changes:
        changes.append(written := replace(change, path=ctx.target(change.path)))
        try:
            obstacle = _not_own(ctx, change) or _unwritable(ctx, written) or _stale(ctx, change)
        except OSError as error:
            obstacle = f"cannot be looked up ({errno_name(error)})."
        if obstacle:
            raise NoCure(f"{ctx.name(change.path)} {obstacle}")
        if written.path != change.path:
            sentences.append(f"{change.path.name} leads to {shown(str(written.path))}, so that file changes.")
    return replace(cure, description=" ".join(dict.fromkeys(sentences)), changes=tuple(changes))


def _not_own(ctx: CureContext, change: FileChange) -> str | None:
    agent, disk, path = ctx.agent, ctx.disk, change.path
    source = ctx.source(path)
    if source and source.borrowed:
        return "belongs to another agent. Run `memory-doctor fix` for that one."
    if (target := ctx.target(path)) != path or (source and source.path != str(path)):
        return None if disk.may_read(target) else _NOT_ITS_FOLDER
    homes = [home for home in agent.roots if is_within(path, home)]
    if not homes and change.before is None and _was_kept(ctx, path):
        homes = [path.parent]  # a deleted file that the agent loaded from above its project
    if not homes or ".." in path.parts:
        return "lies outside this agent's own folders. Change it by hand."
    home = max(homes, key=lambda each: len(each.parts))
    if disk.look(path).is_link:
        return IS_A_LINK
    if Path(disk.real(path)) != Path(disk.real(home), path.relative_to(home)):
        return "lies behind a symbolic link to a folder. Change it by hand."
    if not disk.may_read(path):
        return _NOT_ITS_FOLDER
    is_note = path.suffix.lower() in (".md", ".mdc") and (
        change.before is None or home == agent.workspace or is_archive(change.before)
    )
    if not (source or is_note or _was_kept(ctx, path)):
        return "is none of this agent's memory or instruction files. Change it by hand."
    return None


def _was_kept(ctx: CureContext, path: Path) -> bool:
    baseline = ctx.diagnosis.options.baseline
    name = os.path.relpath(path, ctx.agent.workspace)
    return bool(
        baseline and (name in baseline.notes or any(loss.note.name == name for loss in baseline.losses))
    )


def _unwritable(ctx: CureContext, change: FileChange) -> str | None:
    entry = ctx.disk.look(change.path)
    folder = next(each for each in change.path.parents if os.path.lexists(each))
    holder = ctx.disk.look(folder)
    if entry.exists and not entry.is_file:
        return "is not a regular file."
    if holder.target is None or not holder.is_directory:
        return f"cannot be created, because {ctx.name(folder)} is not a folder."
    if entry.target and entry.target.links > 1:
        return "has several hard links, which an edit would part. Change it by hand."
    if not posix.acts_for((entry.target or holder.target).uid):
        return "belongs to another user. Run `memory-doctor fix` as that user."
    if posix.is_read_only(folder):
        return "is on a read-only disk."
    if entry.target and not entry.target.mode & 0o200:
        return "is read-only. Make it writable with `chmod u+w`, if it may be changed."
    if not os.access(folder, os.W_OK | os.X_OK, effective_ids=True):
        return "is in a read-only folder. Make that writable with `chmod u+w`, if it may be changed."
    return None


def _stale(ctx: CureContext, change: FileChange) -> str | None:
    if change.before is None:
        return "already exists." if ctx.exists(change.path) else None
    source = ctx.source(change.path)
    facts = source.note.facts if source and source.note else None
    if facts and facts.sha256 != hashlib.sha256(change.before).hexdigest():
        return "changed while it was being examined. Run the command again."
    return None
