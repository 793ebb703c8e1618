"""Tells which changes are git's: those of a branch switch, a pull, a rebase or a worktree's removal."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from memory_doctor.changes.lines import says_something
from memory_doctor.core.baseline import Baseline, FileVersion, path_named
from memory_doctor.core.context import CheckContext
from memory_doctor.files.git import checkout_of
from memory_doctor.files.git_index import Checkout, GitUnreadable
from memory_doctor.terms import Role

T = TypeVar("T")


class GitView:
    """Answers for the files of one agent. Where git's files give no answer, a change is not git's."""

    def __init__(self, ctx: CheckContext, baseline: Baseline) -> None:
        self._agent, self._disk, self._baseline = ctx.agent, ctx.disk, baseline
        self._checkout = cache(lambda root: Checkout(ctx.disk, root))
        # Why git could not be asked.
        self.faults: set[str] = set()

    def is_projects(self, name: str, role: Role) -> bool:
        """Whether this is an instruction file of the project, and not the user's or the agent's own."""
        state = self._agent.state_folder
        is_users = state is not None and self._path(name).is_relative_to(state)
        return role == "instructions" and self._agent.project_folder is not None and not is_users

    def made(self, name: str, role: Role, now: bytes | None, before: FileVersion | None) -> bool:
        """Whether the file is as git has it, which may be absent. `before` is its last recorded text.

        Backup jobs commit accidents too. So an agent's own memory is git's only if it lies in the project,
        and git has just replaced one text that it holds by another, which is not blank.
        """
        if self.is_projects(name, role):
            return bool(self._ask(name, lambda git, path: self._agrees(git, path, now, before)))
        project = self._agent.project
        if before is None or project is None or project not in self._agent.workspace.parents:
            return False
        if now is not None and not says_something(now):
            return False

        def replaced(git: Checkout, path: Path) -> bool:
            # Git moves HEAD after it has written the files, except those at which it stops.
            entry, file = git.entry(path), self._disk.look(path).target
            written = file.mtime_ns / 1e9 if file and entry and not entry.is_unmerged else 0
            is_new = git.moved_since(max(before.recorded_at, written))
            return is_new and self._agrees(git, path, now, before) and self._holds(git, before)

        return bool(self._ask(name, replaced))

    def base(self, before: FileVersion) -> bytes | None:
        """Git's present text of a project's file, where git may have replaced the recorded one meanwhile."""

        def text(git: Checkout, path: Path) -> bytes | None:
            entry = git.entry(path)
            return git.blob(entry.blob) if entry and self._holds(git, before) else None

        return self._ask(before.name, text) if self.is_projects(before.name, before.role) else None

    def replacement(self, name: str) -> bytes | None:
        """What git has for a project's file, if that has replaced the reviewed text, as on another branch."""
        reviewed = self._baseline.reviewed_version(name)
        copy = reviewed and self._baseline.copy(reviewed.sha256)
        if not (reviewed and copy):
            return None
        # Git must hold the reviewed text itself: under a filter such as git-crypt, it has other bytes.
        text = self.base(reviewed._replace(by=None))
        return None if text is None or text.splitlines() == copy.read().splitlines() else text

    def took(self, version: FileVersion) -> bool:
        """Whether git removed this file with its folder, or holds the text of a worktree that has gone."""
        if self.made(version.name, version.role, None, version):
            return True
        main = self._baseline.repository
        if main is None or not self._disk.look(main).is_directory:
            return False
        is_outside = checkout_of(self._disk, self._agent.workspace) in (None, Path(main))
        return is_outside and bool(self._answer(lambda: self._holds(self._checkout(Path(main)), version)))

    def _agrees(self, git: Checkout, path: Path, now: bytes | None, before: FileVersion | None) -> bool:
        entry, file = git.entry(path), self._disk.look(path).target
        if entry is None:
            # A file that git never had is absent from it too, and its text is nowhere else.
            return now is None and before is not None and self._holds(git, before)
        return entry.is_unmerged or entry.is_same_as(now, file)

    def _holds(self, git: Checkout, version: FileVersion) -> bool:
        copy = None if version.by == "git" else self._baseline.copy(version.sha256)
        return version.by == "git" or bool(copy and git.holds(copy.read()))

    def _ask(self, name: str, question: Callable[[Checkout, Path], T]) -> T | None:
        path = Path(self._disk.real(self._path(name)))
        root = checkout_of(self._disk, path.parent)
        return self._answer(lambda: question(self._checkout(root), path)) if root else None

    def _answer(self, question: Callable[[], T]) -> T | None:
        try:
            return question()
        except GitUnreadable as fault:
            self.faults.add(str(fault))
            return None

    def _path(self, name: str) -> Path:
        return path_named(self._agent.workspace, name)
