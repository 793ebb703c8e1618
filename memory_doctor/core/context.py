"""What a check is given: the agent, the caller's options, and the means to look."""

import sys
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path

from memory_doctor import limits
from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Baseline
from memory_doctor.core.clock import Clock
from memory_doctor.core.project import ProjectFiles
from memory_doctor.core.redaction import PathNamer
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import lies_in
from memory_doctor.files.places import Place, shuts_out


@dataclass(frozen=True)
class Options:
    # The moment to judge ages by; the real clock when left out.
    now: datetime | None = None
    # Codes to leave out, and ids of findings to mark and stop counting.
    ignore: frozenset[str] = frozenset()
    dismissed: frozenset[str] = frozenset()
    # Call the embedding provider. Keys from the environment go only to the vendor or these origins.
    probe: bool = False
    probe_origins: tuple[str, ...] = ()
    # Whether git may be run. Never on behalf of a remote request.
    run_git: bool = False
    # False where the doctor runs apart from the hosts' programs, as in its own image.
    check_programs: bool = True
    # With no `now`, judge ages by the real clock, and not by the last event that the host recorded.
    wall_clock: bool = False
    # How long work that a host has left open may stay so before it is reported.
    stale_hours: float = 4.0
    # The state at the last snapshot, for loss detection.
    baseline: Baseline | None = None
    # How many tokens may load at every start.
    max_tokens: int = limits.TOKENS_AT_THE_START
    # The repository whose settings apply to an agent that has no project, such as a memory kept in it.
    repository: Path | None = None
    # Patterns of the files in which every change needs a review.
    protect: tuple[str, ...] = ()
    # For each edit or repair of the workspace that has not ended, the file that marks it and has its id for
    # a name, and whether it may still be running.
    unfinished: tuple[tuple[Path, bool], ...] = ()


@dataclass(frozen=True, eq=False)
class CheckContext:
    """The agent, and the means to look at it. Nothing that is found is put here."""

    agent: Agent
    environment: Environment
    options: Options
    disk: Disk
    clock: Clock
    # The doctor's settings are read in this one. It differs from `environment` for a host in a container.
    users_environment: Environment

    @cached_property
    def namer(self) -> PathNamer:
        roots = self.agent.roots
        return PathNamer([*roots, *map(self.disk.real, roots)])

    @cached_property
    def project(self) -> ProjectFiles | None:
        start = self.agent.start_folder
        return ProjectFiles.around(start, self.disk, self.namer, self.environment.home) if start else None

    @cached_property
    def owner(self) -> int | None:
        """The user that the agent runs as: the workspace's owner, unless root made it in a user's folder."""
        folders = [self.agent.workspace, self.agent.state_folder]
        owners = [found.uid for folder in folders if folder and (found := self.disk.look(folder).target)]
        return next((uid for uid in owners if uid != 0), 0) if owners else None

    @property
    def once_held_notes(self) -> bool:
        """Whether a snapshot has recorded any note of this agent that has not moved to another.

        Instructions and empty files are no notes.
        """
        baseline = self.options.baseline
        if baseline is None:
            return False
        versions = chain(baseline.notes.values(), (loss.note for loss in baseline.losses))
        notes = (each for each in versions if each.role != "instructions" and each.has_text)
        return not all(map(baseline.moved, notes))

    @property
    def platform(self) -> str:
        """The host's operating system, as `sys.platform` names it. A container on a Mac runs Linux too."""
        return "linux" if self.agent.paths else sys.platform

    @property
    def why_programs_are_unseen(self) -> str | None:
        """Why the programs on the doctor's side are not the host's, if they are not."""
        if self.agent.paths:
            return "the host's programs are in its container"
        return None if self.options.check_programs else "the doctor runs apart from the host's programs"

    def why_unseen(self, program: Path | str) -> str | None:
        """Why the host may have a program that is missing here. None in a folder that both sides see."""
        if (why := self.why_programs_are_unseen) is None:
            return None
        shared = self.agent.paths.real_folders() or tuple(map(self.disk.real, self.agent.roots))
        return None if lies_in(self.disk.real(program), shared) else why

    def locate(self, where: Path | Entry) -> Place:
        """Gather what the path checks and the inventory need to know about a file or folder."""
        entry = where if isinstance(where, Entry) else self.disk.look(where)
        if entry.target is None:
            denial, shut_out = (0 if entry.is_missing else entry.errno), False
        else:
            denial, shut_out = self.disk.denial(entry.path), shuts_out(entry.target, self.owner)
        outside = not self.namer.may_name(entry.path)
        return Place(entry, self.namer.name(entry.path), outside, denial, shut_out)
