"""The files into which a repair recovers lost text, since it may not edit the file that lost it.

A recovered note lies where the host finds it by itself. A recovered copy lies beside the file, and no host
reads it.
"""

import hashlib
import os
from collections.abc import Container
from itertools import count

from memory_doctor.changes.lines import all_lines, credential_lines, hash_of, losable_lines, utf8_of
from memory_doctor.core.baseline import FileVersion, Loss
from memory_doctor.markdown.outline import Outline
from memory_doctor.markdown.parse import front_matter_lines
from memory_doctor.patterns import lazy_pattern
from memory_doctor.text import day_of, printable

_NOTE_SUFFIX = ".recovered.md"
_RECOVERED = lazy_pattern(r"(?s)(.+)\.[0-9a-f]{8}\.recovered(\.md)?")
_LONGEST_STEM_BYTES = 200


def copy_name(version: FileVersion) -> str:
    """The name of the recovered copy of this version."""
    folder, name = os.path.split(version.name)
    return os.path.join(folder, f"{_stem(name)}.{version.sha256[:8]}.recovered")


def is_note(name: str) -> bool:
    return name.endswith(_NOTE_SUFFIX)


def makes_up_for(name: str, lost: FileVersion) -> bool:
    """Whether lost lines are back once this file has them. A recovered note puts none into the prompt."""
    return name == lost.name or lost.role == "note" or not is_note(name)


def can_have_a_note(lost: FileVersion, searched: str) -> bool:
    """Only a file of the workspace itself or of its `searched` folder can."""
    folder = os.path.dirname(lost.name)
    return not folder or f"{folder}/".startswith(f"{searched}/")


def note_name(loss: Loss, searched: str, taken: Container[str]) -> str:
    """A free name for this loss's recovered note in the `searched` folder."""
    folder, name = os.path.split(loss.note.name)
    digests = (hashlib.sha256(repr((sorted(loss.lines), each)).encode()).hexdigest() for each in count())
    names = (f"{folder or searched}/{_stem(name)}.{digest[:8]}{_NOTE_SUFFIX}" for digest in digests)
    return next(each for each in names if each not in taken)


def origins_of(recovered: str) -> list[str]:
    """The files from which a recovered note or copy can stem, the nearer first. Another file has none."""
    found = _RECOVERED.fullmatch(recovered)
    if found is None:
        return []
    folder, name = os.path.split(found[1])
    return [found[1], os.path.join(os.path.dirname(folder), name)] if found[2] else [found[1]]


def note_text(loss: Loss, copy: bytes) -> bytes:
    """The lost lines of a version under their headings. A line that holds a credential is left out."""
    clean = utf8_of(copy)
    stayed = {line.key for line in losable_lines(clean) if hash_of(line.key) not in loss.lines}
    lines = all_lines(clean)
    lost = {line.number for line in lines if hash_of(line.key) in loss.lines}
    dropped = {line.number for line in lines if line.key in stayed} | credential_lines(clean)
    header = set(range(1, front_matter_lines(clean) + 1))
    dropped |= header if header.isdisjoint(lost) else set()
    outline = Outline.unless_dense(clean.decode().replace("\r\n", "\n").split("\n"))
    headings = [at for at in outline.headings if at + 1 not in lost]
    body = "\n".join(outline.without_empty_sections(headings, {number - 1 for number in dropped}))
    # The title is all that is added: a heading is no line that could be lost once the note is deleted.
    day = day_of(loss.note.recorded_at)
    title = f"# Recovered from {printable(os.path.basename(loss.note.name))} as it was on {day}"
    return "\n".join((title, "", body.strip("\n"), "")).encode()


def _stem(name: str) -> str:
    return os.fsencode(name)[:_LONGEST_STEM_BYTES].decode(errors="ignore")
