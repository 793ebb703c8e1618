"""Keeps what a snapshot learnt about each note, so that the next process reads only those that changed.

An agent's cache is a seal and then its rows, in `marshal`'s format, which loads twice as fast as JSON.
The seal covers the rows, the agent and the code that reads notes, so a cache that is damaged, foreign or
from before an upgrade fails one and the same test.
"""

import hashlib
import marshal
import math
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import memory_doctor
from memory_doctor.errors import StateError
from memory_doctor.files import posix
from memory_doctor.files.disk import Disk
from memory_doctor.files.questions import Stat
from memory_doctor.markdown.references import FrontMatter, References
from memory_doctor.notes.facts import NoteFacts
from memory_doctor.notes.tree import KnownNotes, Note, notes_known_to, tell_of_notes

_MOST_BYTES = 256 * 1024 * 1024
# The last that gives equal bytes for equal values.
_MARSHAL_VERSION = 2
# The folders of `memory_doctor` whose code reads a note. A test holds this to what `notes` imports.
_READERS = (".", "files", "markdown", "notes", "secrets")
_PARSERS = ("pyromark", "yaml")


def _digest_of_rules() -> bytes:
    """Hash all that decides what is learnt from a note: our code, the parsers, Python and the user's id."""
    package = Path(memory_doctor.__file__).parent
    digest = hashlib.sha256(f"{sys.version} {posix.user_id()}".encode())
    modules = (module for folder in _READERS for module in sorted((package / folder).glob("*.py")))
    for module in (Path(__file__), *modules):
        digest.update(module.read_bytes())
    for spec in map(find_spec, _PARSERS):
        if spec and spec.origin:
            digest.update(str(os.stat(spec.origin).st_mtime_ns).encode())
    return digest.digest()


# Taken at import, since an upgrade may replace the files under a gateway that goes on running the old code.
_RULES = _digest_of_rules()


class NoteCache:
    """The caches of all agents, each under the agent's key."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "cache"
        # What the file held when it was last read or written for this disk.
        self._in_step: WeakKeyDictionary[Disk, KnownNotes] = WeakKeyDictionary()
        self._loaded_into: WeakValueDictionary[str, Disk] = WeakValueDictionary()

    def load(self, key: str, disk: Disk) -> None:
        """Tell the disk what the cache knows, if there is one that can be trusted."""
        seal, _, body = self._read(key).partition(b"\n")
        if seal == _seal(key, body):
            self._in_step[disk] = known = _decode(body)
            tell_of_notes(disk, known)
        # Only now, or `save_progress` would take a disk that is still loading for one that knows no note.
        self._loaded_into[key] = disk

    def save(self, key: str, disk: Disk) -> None:
        """Write what the disk has learnt so far, if that differs. A failure only costs the next run time."""
        known = _worth_keeping(notes_known_to(disk))
        if known == self._in_step.get(disk):
            return
        from repair_executor import durable

        with suppress(StateError):
            body = _encode(known)
            if not known:
                self.erase(key)
            elif (data := b"\n".join((_seal(key, body), body))) != self._read(key):
                durable.write_file(self._folder / key, data)
            self._in_step[disk] = known

    def save_progress(self, key: str) -> None:
        """Save what the agent's first diagnosis in this process has learnt, while it is still running."""
        if disk := self._loaded_into.get(key):
            self.save(key, disk)

    def erase(self, key: str) -> None:
        from repair_executor import durable

        durable.remove_file(self._folder / key)

    def erase_all(self, written_before: float = math.inf) -> None:
        """Erase every agent's cache, and whatever a killed run left half written."""
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if path.lstat().st_mtime < written_before:
                    self.erase(path.name)

    def _read(self, key: str) -> bytes:
        # A `Disk` takes a file that is missing here for a passing fault, and the hook would keep no answer.
        if os.path.isfile(path := str(self._folder / key)):
            with suppress(OSError):
                return Disk().read_listed(path, _MOST_BYTES)
        return b""


def _seal(key: str, body: bytes) -> bytes:
    digest = hashlib.sha256(_RULES + key.encode())
    digest.update(body)
    return digest.hexdigest().encode()


def _worth_keeping(known: KnownNotes) -> KnownNotes:
    """Leave out the notes that were not read, and those with a flaw: one of them may hold a credential."""
    sound = {
        place: {name: note for name, note in notes.items() if note.facts and not note.facts.flaws}
        for place, notes in known.items()
    }
    return {place: notes for place, notes in sound.items() if notes}


def _encode(known: KnownNotes) -> bytes:
    folders = [
        (*place, [_row(name, note) for name, note in notes.items()]) for place, notes in sorted(known.items())
    ]
    return marshal.dumps(folders, _MARSHAL_VERSION)


def _row(name: str, note: Note) -> tuple[object, ...]:
    assert note.facts
    header, *links = note.facts.references
    return name, tuple(note.stat), note.facts.sha256, note.facts.blank, header and tuple(header), *links


def _decode(body: bytes) -> KnownNotes:
    return {(folder, prefix): _notes(folder, prefix, rows) for folder, prefix, rows in marshal.loads(body)}


def _notes(folder: str, prefix: str, rows: list[Any]) -> dict[str, Note]:
    # A named tuple's own constructor takes twice as long, and there are five for each note.
    new, notes = tuple.__new__, {}
    for name, stat, sha256, blank, header, links, mentions, spellings in rows:
        header = header and new(FrontMatter, header)
        references = new(References, (header, links, mentions, spellings))
        facts = new(NoteFacts, (sha256, sha256, blank, references, None))
        notes[name] = new(Note, (prefix + name, f"{folder}/{name}", new(Stat, stat), facts, 0, False, None))
    return notes
