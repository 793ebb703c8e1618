"""What a Claude Code agent is, and where the host keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.core.agent import Agent
from memory_doctor.core.steps import Blocked, Skipped
from memory_doctor.environment import Environment
from memory_doctor.files.questions import real_path
from memory_doctor.hosts.claude_code.settings import project_settings, user_settings

KIND = "claude-code"
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
LOCAL_FILE = "CLAUDE.local.md"
RULES_FOLDER = ".claude/rules"
SUBAGENT_FOLDERS = {"agent-memory": "", "agent-memory-local": "local:"}


class PossibleHome(NamedTuple):
    """The memory of a project that has gone, and that may have become this one.

    `is_likely` says that the project lay beside this one, had its name, or shows signs of the move.
    """

    folder: Path
    name: str
    is_likely: bool


@dataclass(frozen=True)
class ClaudeAgent(Agent):
    """One of Claude Code's agents.

    The role `settings` is a folder of settings with no memory in it: the user's, or a project's given by
    path.
    """

    role: Literal["memory", "subagent", "settings", "plugin"] = "memory"
    # The folder that the conversation starts in, where that is a subfolder or a worktree of the project.
    start: Path | None = None
    # The checkout around `start`. A worktree may lie outside the project's folder.
    checkout: Path | None = None
    # Why the host no longer loads this folder of notes, as a clause, where another has taken its place.
    superseded: str | None = None
    # The memories of projects that have gone, and that may or may not have become this one.
    possible_homes: tuple[PossibleHome, ...] = ()
    # The administrator's settings, which win over the user's and the project's.
    managed_files: tuple[Path, ...] = ()

    @property
    def working_folder(self) -> Path | None:
        """The folder that the conversation starts in, if it is known."""
        return self.start or self.project

    @property
    def start_folder(self) -> Path | None:
        is_in_use = self.role == "settings" or (self.role == "memory" and self.live)
        return self.working_folder if is_in_use else None

    @property
    def stands_for_user(self) -> bool:
        """Whether this is the agent that reports on the files which all projects share."""
        return self.role == "settings" and self.project is None

    @property
    def roots(self) -> tuple[Path, ...]:
        return (*super().roots, *self._instruction_roots)

    @property
    def _instruction_roots(self) -> list[Path]:
        """The start folder with its worktree, and the instruction files of the folders above it.

        One that links out of its folder is left out, since a root opens whatever it leads to.
        They are looked for each time, because a gateway keeps an agent while such files come and go.
        """
        start = self.working_folder if self.role != "subagent" else None
        folders = start.parents if start else ()
        files = [
            Path(path)
            for folder in folders
            for name in (*CLAUDE_FILES, *AGENTS_FILES, LOCAL_FILE, RULES_FOLDER)
            if os.path.lexists(path := os.path.join(folder, name)) and _stays_beside(path, folder)
        ]
        return [*filter(None, (self.start, self.checkout)), *files]

    @property
    def settings_files(self) -> list[Path]:
        user = [user_settings(self.state_folder)] if self.state_folder else []
        if self.project is None:
            return [*user, *self.managed_files]
        # Started elsewhere in the project, the host reads that folder's files and the project's local one.
        local = project_settings(self.project)[-1]
        return list(
            dict.fromkeys([*user, *project_settings(self.start or self.project), local, *self.managed_files])
        )

    def is_user_instructions(self, path: Path) -> bool:
        config = self.workspace
        return self.stands_for_user and (path.parent == config or config / "rules" in path.parents)

    def known_project(self) -> Path:
        """The project's folder. Where that is not known, the step that asks is skipped."""
        if self.denied_folder:
            raise Blocked("the system keeps the doctor from the project's folder")
        if self.project is None or not self.live:
            raise Skipped("the project's folder is not known")
        return self.project


def config_folder(environment: Environment) -> Path:
    return environment.path_in("CLAUDE_CONFIG_DIR") or environment.home / ".claude"


def _stays_beside(path: str, folder: Path) -> bool:
    return os.path.dirname(real_path(path)) in (real_path(folder), os.path.join(real_path(folder), ".claude"))
