"""Whether git holds what it should of a .tyran folder, and nothing that it should not."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking, Outcome, Unread
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.git import Git
from memory_doctor.hosts.tyran.mistakes import MISTAKES_FILE
from memory_doctor.text import counted

_MOST_WORKTREES = 8
_LEASE_FILE = re.compile(r"/(?:state|initiatives)/[^/]+/locks/")
_SHA1_DIGITS = 40


def examine_tracking(ctx: CheckContext, repository: Path, initiatives: list[Path]) -> Iterator[Outcome]:
    git, folder = Git(ctx, repository), ctx.agent.workspace
    staged = _objects(git.ask("ls-files", "-z", "--stage", "--", folder.name), column=1)
    if not staged:
        yield problem("tyran-dir-untracked", folder)
    elif initiatives:
        yield from _check_initiatives(ctx, git, staged, initiatives)
    if leases := [name for name in staged if _LEASE_FILE.search(name)]:
        yield problem("lease-file-tracked", folder, f"Git tracks {counted(len(leases), 'lease file')}.")
    worktrees = (
        len(re.findall("^worktree ", git.try_to_ask("worktree", "list", "--porcelain") or "", re.MULTILINE))
        - 1
    )
    if worktrees > _MOST_WORKTREES:
        yield problem(
            "worktree-accumulating", repository, f"There are {worktrees} worktrees beside the main checkout."
        )
    # Deleting the file is how a repository opts out, so one that git has seen is not missed.
    is_absent = ctx.disk.look(repository / MISTAKES_FILE).is_missing
    if is_absent and not git.try_to_ask("rev-list", "--max-count=1", "HEAD", "--", MISTAKES_FILE):
        yield problem("mistakes-file-missing", repository / MISTAKES_FILE)


def _objects(rows: list[str], column: int) -> dict[str, str]:
    """Map each path in git's listing to the id of its object."""
    return {path: fields.split()[column] for fields, _, path in (row.partition("\t") for row in rows)}


def _check_initiatives(
    ctx: CheckContext, git: Git, staged: dict[str, str], initiatives: list[Path]
) -> Checking[None]:
    folder = ctx.agent.workspace
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    untracked, ignored = git.ask(*others, "--", folder.name), git.ask(*others, "--ignored", "--", folder.name)
    tree = git.try_to_ask("ls-tree", "-r", "-z", "HEAD", "--", folder.name) or ""  # no commit yet, perhaps
    committed = _objects(tree.split("\0")[:-1], column=2)
    for initiative in initiatives:
        prefix = f"{folder.name}/state/{initiative.name}/"
        own, last = ({n: o for n, o in each.items() if n.startswith(prefix)} for each in (staged, committed))
        if not own:
            is_ignored = any(name.startswith(prefix) for name in ignored)
            yield problem("initiative-ignored" if is_ignored else "initiative-untracked", initiative)
        elif (
            own != last
            or any(name.startswith(prefix) for name in untracked)
            or (yield from _differs_on_disk(ctx, initiative, own))
        ):
            yield problem("initiative-uncommitted", initiative)


def _differs_on_disk(ctx: CheckContext, initiative: Path, staged: dict[str, str]) -> Checking[bool]:
    """Whether any file differs from its staged copy.

    The files are hashed here, since git would put them through the repository's filters.
    """
    for name, object_id in staged.items():
        entry = ctx.disk.look(ctx.agent.workspace.parent / name)
        header = b"blob %d\0" % (entry.target.size if entry.target else 0)
        digest = hashlib.new("sha1" if len(object_id) == _SHA1_DIGITS else "sha256", header)
        try:
            with ctx.disk.open(entry.path) as stream:
                while chunk := stream.read(1 << 20):
                    digest.update(chunk)
        except OSError:
            if entry.is_missing:
                return True
            if not entry.is_link:  # a link is never followed, so it would stay unread for ever
                yield Unread(entry.path, bears_on=(initiative,))
            continue
        if digest.hexdigest() != object_id:
            return True
    return False
