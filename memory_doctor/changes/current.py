"""An agent's files as they are now, beside what the last snapshot recorded of them."""

import errno
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memory_doctor import limits
from memory_doctor.changes.lines import keys_of
from memory_doctor.changes.recovery import is_note
from memory_doctor.core.baseline import Baseline, FileVersion, path_named
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.source import Source
from memory_doctor.files.fence import is_within
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.terms import Role

# A file that the host passes over brings no line back to the agent.
_OUT_OF_REACH = ("shadowed", "wrong place", "refused", "blocked", "not approved")


def is_passed_over(source: Source) -> bool:
    return source.fate == "never" and source.reason in _OUT_OF_REACH


class CurrentFiles:
    """The files that snapshots keep, by the names that they give them."""

    def __init__(self, ctx: CheckContext, facts: Facts, baseline: Baseline) -> None:
        self._ctx, self._facts, self._baseline = ctx, facts, baseline
        self._texts: dict[str, bytes] = {}
        self.files = {note.name: note for note in facts.versioned}
        self.searched_folder = facts.searched_folder

    @cached_property
    def hashes(self) -> set[str]:
        return {note.facts.sha256 for note in self.files.values() if note.facts}

    @cached_property
    def _others(self) -> list[Note]:
        return [
            each.note for each in self._facts.sources if each.note and (each.borrowed or each.is_projects)
        ]

    def path(self, name: str) -> str:
        return str(path_named(self._ctx.agent.workspace, name))

    def source(self, name: str) -> Source | None:
        return self._sources.get(self.files[name].path) if name in self.files else None

    def role(self, name: str) -> Role:
        source = self.source(name)
        return (
            source.role
            if source
            else self._baseline.notes[name].role
            if name in self._baseline.notes
            else "note"
        )

    def sha256(self, name: str) -> str | None:
        note = self.files.get(name)
        return note.facts.sha256 if note and note.facts else None

    def text(self, name: str) -> bytes | None:
        """The file's bytes, or None if it has gone."""
        if name in self.files and name not in self._texts:
            self._texts[name] = note_bytes(self._ctx.disk, self.files[name])
        return self._texts.get(name)

    def is_within_reach(self, name: str) -> bool:
        source = self.source(name)
        return not (source and is_passed_over(source))

    @cached_property
    def differing(self) -> list[str]:
        """The files that are not as the last snapshot recorded them, or are no longer among these."""
        last = self._baseline.notes
        written = (
            name
            for name, note in self.files.items()
            if not (note.facts and name in last and last[name].sha256 == note.facts.sha256)
        )
        return [
            *(name for name in written if name in last or self._can_read(name)),
            *sorted(last.keys() - self.files.keys()),
        ]

    @cached_property
    def recovered_notes(self) -> dict[str, set[bytes]]:
        """The keys of the lines of each recovered note that can be read, by its name."""
        names = (name for name, note in self.files.items() if is_note(name) and note.facts)
        return {name: set(keys_of(self.text(name) or b"")) for name in names}

    def is_unread(self, version: FileVersion) -> bool:
        """Whether a fault hides this file."""
        if version.name in self.files:
            return not self._can_read(version.name)
        path, memory = self.path(version.name), self._facts.memory
        if memory and any(is_within(path, folder) for folder in memory.tree.unread_folders):
            return True
        entry = self._ctx.disk.look(path)
        if entry.is_file and (version.role == "instructions" or not version.is_in_workspace):
            return False
        leads_nowhere = entry.is_link and entry.errno == errno.ENOENT
        return not (entry.is_missing or entry.is_directory or leads_nowhere)

    def is_out_of_view(self, version: FileVersion) -> bool:
        """Whether the file is no source this time, though nothing shows that it was deleted.

        It may lie on the disk still, or its whole folder may be away, as on a disk that is not mounted.
        """
        if version.name in self.files:
            return False
        path, disk, memory = self.path(version.name), self._ctx.disk, self._facts.memory
        if disk.look(path).is_file:
            return True
        if not version.is_in_workspace:
            roots = [root for root in self._ctx.agent.roots if is_within(path, str(root))]
            return not disk.look(Path(roots[-1] if roots else os.path.dirname(path))).is_directory
        if memory:
            return False
        return version.role != "instructions" or not disk.names_or_none(self._ctx.agent.workspace)

    def holding(self, wanted: set[bytes], keys: Callable[[bytes], Iterable[bytes]] = keys_of) -> set[bytes]:
        """The wanted keys that a line of any source but a recovered note has. It can read them all."""
        disk, cache_key = self._ctx.disk, (CurrentFiles, keys)
        kept = disk.recall(cache_key)
        known: dict[str, set[bytes]] = dict(kept[1]) if kept and kept[0] == wanted else {}
        found: set[bytes] = set()
        for note in (*self.files.values(), *self._others):
            if len(found) == len(wanted):
                break
            if note.facts and note.name not in self.recovered_notes:
                with suppress(OSError):
                    if note.facts.sha256 not in known:
                        known[note.facts.sha256] = wanted.intersection(keys(self._read_again(note)))
                    found |= known[note.facts.sha256]
        disk.keep(cache_key, (wanted, known))
        return found

    def _read_again(self, note: Note) -> bytes:
        """Read a file that has passed the fence already, without resolving each one's path once more."""
        if note.linked:
            return note_bytes(self._ctx.disk, note)
        folder, _, name = note.path.rpartition("/")
        return self._ctx.disk.read_listed(f"{self._ctx.disk.real(folder)}/{name}", limits.NOTE_BYTES)

    def _can_read(self, name: str) -> bool:
        if self.files[name].facts is None:
            return False
        try:
            self.text(name)
        except OSError:
            return False
        return True

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {source.path: source for source in self._facts.sources}
