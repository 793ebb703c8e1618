"""What a cure is given: the agent, and the user's choices."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memory_doctor import limits
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.agent import Agent
from memory_doctor.core.source import Source
from memory_doctor.cures.cure import FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.errors import errno_name
from memory_doctor.files.access import PRIVATE, Access
from memory_doctor.files.disk import Disk
from memory_doctor.report.diagnosis import Diagnosis


@dataclass(frozen=True)
class Choices:
    """What the user has named, because the doctor does not guess it."""

    # The encoding of the files that are not UTF-8.
    encoding: str | None = None


@dataclass(frozen=True, eq=False)
class CureContext:
    """An agent as it would be after the cures before this one."""

    diagnosis: Diagnosis
    choices: Choices = Choices()

    @property
    def disk(self) -> Disk:
        """The disk with the earlier cures laid over it."""
        return self.diagnosis.results.ctx.disk

    @property
    def agent(self) -> Agent:
        return self.diagnosis.agent

    def name(self, path: Path | str) -> str:
        """The path as a report names it."""
        return self.diagnosis.results.ctx.namer.name(path)

    def read(self, path: Path | str) -> bytes:
        """A file's bytes. It raises `NoCure` for a link, and for a file that cannot be read."""
        if self.disk.look(path).is_link:
            raise NoCure(f"{self.name(path)} is a symbolic link. {self.advice_for_link(path)}")
        try:
            return self.disk.read(path, limit=limits.NOTE_BYTES)
        except OSError as error:
            raise NoCure(f"{self.name(path)} cannot be read ({errno_name(error)}).") from error

    def advice_for_link(self, path: Path | str) -> str:
        """What to do instead of an edit through a link, with the way to the text that is kept of the file."""
        advice, baseline = "Change the file that it leads to by hand.", self.diagnosis.options.baseline
        name = os.path.relpath(path, self.agent.workspace)
        file = (self.name(path), *agent_option(self.agent.id))
        if lost := [each.loss.note.version for each in self.diagnosis.losses.get(name, ()) if each.loss.kept]:
            show = Command.of(PROGRAM, "show", *file, "--version", str(lost[-1]))
            return f"{advice} `{show}` prints the earlier text."
        if baseline and name in baseline.notes and name not in baseline.unprotected:
            return (
                f"{advice} `{Command.of(PROGRAM, 'log', *file)}` lists its versions, and `show` prints one."
            )
        return advice

    def document(self, path: Path | str) -> Document:
        return Document.of(Path(path), self.read(path))

    def copy(self, source: Path | str, path: Path, data: bytes) -> FileChange:
        """The creation of a file with another's text, which nobody may open who could not open that."""
        try:
            return FileChange(path, None, data, Access.for_text(Path(source), path))
        except OSError:  # only an earlier cure creates it
            return FileChange(path, None, data, PRIVATE)

    def source(self, path: Path | str) -> Source | None:
        return self._sources.get(str(path))

    def exists(self, path: Path | str) -> bool:
        return self.disk.look(path).exists

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {source.path: source for source in reversed(self.diagnosis.facts.sources)}
