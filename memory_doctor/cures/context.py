"""What a cure is given: the agent, and the user's choices."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memory_doctor import limits
from memory_doctor.core.agent import Agent
from memory_doctor.core.source import Source
from memory_doctor.core.symlinks import trusted_target
from memory_doctor.cures.cure import FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.errors import errno_name
from memory_doctor.files.access import PRIVATE, Access
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import lies_in
from memory_doctor.report.diagnosis import Diagnosis

IS_A_LINK = "is a symbolic link that the doctor does not write through. Change it by hand."


@dataclass(frozen=True)
class Choices:
    """What the user has named, because the doctor does not guess it."""

    # The encoding of the files that are not UTF-8.
    encoding: str | None = None
    # The ids of the parts that are to leave overlong files. A file with none among them gets the suggestion.
    parts: frozenset[str] = frozenset()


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
        """The bytes of a path's `target`. It raises `NoCure` for any other link, and an unreadable file."""
        target = self.target(path)
        if self.disk.look(target).is_link:
            raise NoCure(f"{self.name(path)} {IS_A_LINK}")
        try:
            return self.disk.read(target, limit=limits.NOTE_BYTES)
        except OSError as error:
            raise NoCure(f"{self.name(path)} cannot be read ({errno_name(error)}).") from error

    def target(self, path: Path | str) -> Path:
        """Where a change of this file is written: at the end of its links, if it is an instruction file.

        The result is the path itself where it has no link, or one that is not to be written through.
        """
        checked = self.diagnosis.results.ctx
        real = self._is_instructions(str(path)) and trusted_target(self.agent, str(path), checked.environment)
        if not real or (target := self._as_spelt(real)) == Path(path):
            return Path(path)
        # A target that was deleted is told by the folder that would hold it.
        found = next(filter(None, (self.disk.look(each).target for each in (target, *target.parents))))
        other = self._sources.get(str(target))
        is_a_note = other is not None and other.role != "instructions"
        return target if found.uid == checked.owner and not is_a_note else Path(path)

    def document(self, path: Path | str) -> Document:
        return Document.of(Path(path), self.read(path))

    def copy(self, source: Path | str, path: Path, data: bytes) -> FileChange:
        """The creation of a file with another's text, which nobody may open who could not open that."""
        try:
            return FileChange(path, None, data, Access.for_text(Path(source), path))
        except OSError:  # only an earlier cure creates it
            return FileChange(path, None, data, PRIVATE)

    def source(self, path: Path | str) -> Source | None:
        """The record of a file, or of the instruction file whose `target` it is."""
        return self._sources.get(str(path)) or self._sources_by_target.get(str(path))

    def exists(self, path: Path | str) -> bool:
        return self.disk.look(self.target(path)).exists

    def _is_instructions(self, path: str) -> bool:
        """Whether the host takes instructions from here, or last did, and the agent keeps no notes here."""
        if source := self._sources.get(path):
            role = source.role
        else:
            baseline, name = self.diagnosis.options.baseline, os.path.relpath(path, self.agent.workspace)
            is_linked = self.disk.real(path) != path
            role = (
                past[-1].role if baseline and is_linked and (past := baseline.versions_of(name)) else "note"
            )
        memory = self.diagnosis.memory
        return role == "instructions" and not (memory and lies_in(path, memory.tree.links))

    def _as_spelt(self, real: str) -> Path:
        """A real path as the agent's other files are spelt, since its own folders may be links too."""
        roots = {Path(self.disk.real(root)): root for root in reversed(self.agent.roots)}
        return next(
            (roots[each] / Path(real).relative_to(each) for each in Path(real).parents if each in roots),
            Path(real),
        )

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {source.path: source for source in reversed(self.diagnosis.facts.sources)}

    @cached_property
    def _sources_by_target(self) -> dict[str, Source]:
        instructions = (each for each in self._sources.values() if each.role == "instructions")
        return {
            str(self.target(each.path)): each
            for each in instructions
            if self.disk.real(each.path) != each.path
        }
