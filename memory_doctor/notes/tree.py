"""Finds and reads an agent's Markdown files."""

import errno
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memory_doctor import limits
from memory_doctor.files.disk import LASTING_ERRNOS, Disk, OffLimits
from memory_doctor.files.entry import PLACEHOLDER_ERRNO, Entry, evicted_note, is_apple_double
from memory_doctor.files.questions import Stat
from memory_doctor.notes.facts import NoteFacts, gather_facts
from memory_doctor.secrets.replace import without_any_secret

_MARKDOWN_SUFFIXES = (".md", ".MD", ".Md", ".mD")


class Note(NamedTuple):
    """A Markdown file, named relative to the workspace. Without facts, `errno` says why it was not read."""

    name: str
    path: str
    stat: Stat
    facts: NoteFacts | None
    errno: int = 0
    # Reached through a link: it may be measured, but never copied or quoted.
    linked: bool = False
    # For instructions that are one value in a config: that text, on the lines where it stands there.
    inline: bytes | None = None

    @property
    def is_filled(self) -> bool:
        """Whether it holds more than white space. An empty file is no note."""
        return not self.facts.blank if self.facts else self.stat.size > 0

    @property
    def is_dense(self) -> bool:
        """Whether it has too much markup for its structure to be read."""
        return bool(self.facts and self.facts.flaws and self.facts.flaws.dense)


# By a folder and the prefix of its notes' names, and then by file name. Each holds while its stat does.
KnownNotes = dict[tuple[str, str], dict[str, Note]]


@dataclass
class NoteTree:
    """What a walk found. `.MD` files are among the notes; links are listed and not followed."""

    notes: list[Note] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)
    unreadable_folders: list[tuple[str, int]] = field(default_factory=list)
    # Folders left unread because they are too deep, or because the count of files ran out.
    too_deep: list[str] = field(default_factory=list)
    too_many: list[str] = field(default_factory=list)
    files_seen: int = 0

    @property
    def unread_folders(self) -> list[str]:
        return [*(folder for folder, _ in self.unreadable_folders), *self.too_deep, *self.too_many]


def walk_notes(disk: Disk, folder: Path, workspace: Path, tree: NoteTree | None = None) -> NoteTree:
    """Add the notes under a folder to `tree`. Other agents' workspaces and transcripts are passed over."""
    tree = NoteTree() if tree is None else tree
    prefix = os.path.relpath(folder, workspace) + "/" if folder != workspace else ""
    _walk(disk, tree, str(folder), disk.real(folder), prefix, level=1)
    return tree


def read_note(disk: Disk, entry: Entry, workspace: Path, owner: int | None = None) -> Note | None:
    """One regular file, or None. A link is followed only when `owner` is given and owns the target."""
    if entry.target is None or not entry.is_file:
        return None
    if entry.is_link and (entry.target.uid != owner or entry.path.suffix != ".md"):
        return None
    name, path = os.path.relpath(entry.path, workspace), str(entry.path)
    try:
        if not disk.may_read(path) or _is_transcript(disk.real(path)):
            raise OffLimits
        facts = _walked_facts(disk, entry) or disk.derive(
            (gather_facts, path), [path], lambda: gather_facts(_bytes_at(disk, path, True))
        )
    except OffLimits:
        return None
    except OSError as error:
        return Note(name, path, entry.target, None, error.errno or errno.EIO, entry.is_link)
    return Note(name, path, entry.target, facts, linked=entry.is_link)


def notes_known_to(disk: Disk) -> KnownNotes:
    """What the walks have learnt. While they go on, that includes what they have yet to confirm."""
    earlier, own = disk.inherited(_take_files) or {}, (disk.kept(_take_files) or {}).copy()
    return {place: earlier.get(place, {}) | own.get(place, {}) for place in earlier | own}


def tell_of_notes(disk: Disk, known: KnownNotes) -> None:
    """Spare the disk's walks the reading of those of these notes that have not changed."""
    disk.inherit(_take_files, known)


def note_bytes(disk: Disk, note: Note) -> bytes:
    return _bytes_at(disk, note.path, note.linked) if note.inline is None else note.inline


def bytes_without_secrets(disk: Disk, note: Note) -> bytes | None:
    """The note with a marker in the place of each secret, or None if it has none."""
    has_any = note.facts and note.facts.flaws and note.facts.flaws.secrets
    return without_any_secret(note_bytes(disk, note), {}) if has_any else None


def note_text(disk: Disk, note: Note) -> str:
    """A note's text, decoded as the hosts do it: invalid bytes are replaced, and a BOM and CRLF stay."""
    return note_bytes(disk, note).decode(errors="replace")


def _known_in(disk: Disk, place: tuple[str, str]) -> dict[str, Note]:
    own: KnownNotes = disk.kept(_take_files) or {}
    earlier: KnownNotes = disk.inherited(_take_files) or {}
    return own.get(place) or earlier.get(place, {})


def _walked_facts(disk: Disk, entry: Entry) -> NoteFacts | None:
    """The facts of a file at the top of a workspace, if a walk has read it as it is now."""
    note = _known_in(disk, (str(entry.path.parent), "")).get(entry.path.name)
    return note.facts if note and note.stat == entry.stat else None


def _bytes_at(disk: Disk, path: str, follow: bool) -> bytes:
    return disk.read(path, limit=limits.NOTE_BYTES, follow=follow)


def _is_transcript(real_path: str) -> bool:
    """Whether the file has a format in which hosts keep conversations, wherever they put them."""
    return real_path.endswith((".jsonl", ".sqlite", ".db"))


def _walk(disk: Disk, tree: NoteTree, folder: str, real: str, prefix: str, level: int) -> None:
    if not disk.fence.allows(real):
        return
    if level > limits.FOLDER_LEVELS:
        tree.too_deep.append(folder)
        return
    try:
        listing = disk.listing(real)
    except OSError as error:
        if error.errno != errno.ENOENT:
            tree.unreadable_folders.append((folder, error.errno or errno.EIO))
        return
    room = limits.FILES_PER_AGENT - tree.files_seen
    if len(listing) > room:
        tree.too_many.append(folder)
        listing = {name: listing[name] for name in sorted(listing)[:room]}
    tree.files_seen += len(listing)
    for name in _take_files(disk, tree, listing, folder, real, prefix):
        _walk(disk, tree, f"{folder}/{name}", f"{real}/{name}", f"{prefix}{name}/", level + 1)


def _take_files(
    disk: Disk, tree: NoteTree, listing: dict[str, Stat], folder: str, real: str, prefix: str
) -> list[str]:
    """Add one folder's notes and links to the tree, and return its subfolders."""
    place = folder, prefix
    known, learnt = _known_in(disk, place), disk.kept(_take_files) or {}
    # Kept before it is filled, so that a long walk can be saved part of the way through.
    settled: dict[str, Note] = {}
    learnt[place] = settled
    disk.keep(_take_files, learnt)
    subfolders = []
    for name in sorted(listing):
        own = listing[name]
        note = known.get(name)
        if note is not None and note.stat == own:
            settled[name] = note
            tree.notes.append(note)
        elif stat.S_ISDIR(own.mode):
            subfolders.append(name)
        elif stat.S_ISLNK(own.mode):
            tree.links.append(f"{folder}/{name}")
        elif stat.S_ISREG(own.mode) and name.endswith(_MARKDOWN_SUFFIXES) and not is_apple_double(name):
            note = _read_listed_note(disk, prefix + name, f"{folder}/{name}", f"{real}/{name}", own)
            if (note.facts or note.errno in LASTING_ERRNOS) and disk.has_settled(own):
                settled[name] = note
            if note.errno != errno.ENOENT:
                tree.notes.append(note)
        elif (evicted := evicted_note(name)) and evicted not in listing:
            tree.notes.append(Note(prefix + evicted, f"{folder}/{evicted}", own, None, PLACEHOLDER_ERRNO))
        else:
            tree.other_files.append(prefix + name)
    return subfolders


def _read_listed_note(disk: Disk, name: str, path: str, real: str, own: Stat) -> Note:
    try:
        return Note(name, path, own, gather_facts(disk.read_listed(real, limits.NOTE_BYTES)))
    except OSError as error:
        return Note(name, path, own, None, error.errno or errno.EIO)
