"""Finds notes that QMD takes for one document, because it turns their names into the same slug."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from memory_doctor.hosts.openclaw.qmd_collections import Collection
from memory_doctor.notes.tree import Note


def displaced_notes(collection: Collection, documents: dict[str, str]) -> Iterator[tuple[Note, Note]]:
    """Each note that the index lacks, with the note that holds its place there."""
    hashes = set(documents.values())
    read = {name: (note, note.facts.text_sha256) for name, note in collection.notes.items() if note.facts}
    if all(digest in hashes for _, digest in read.values()):
        return
    groups: dict[str, list[tuple[Note, str]]] = {}
    for name in sorted(read):
        groups.setdefault(_handle(name), []).append(read[name])
    rows = Counter(map(_handle, documents))
    for handle, group in groups.items():
        if rows[handle] == 1 and len(group) > 1:
            holder = next((note for note, digest in group if digest in hashes), group[0][0])
            yield from (
                (note, holder) for note, digest in group if note is not holder and digest not in hashes
            )


def _handle(path: str) -> str:
    """A path as QMD simplifies it: case is lost, and each run of spaces and punctuation becomes a dash."""
    parts = path.lower().removesuffix(".md").replace("___", "/").split("/")
    return "/".join(re.sub(r"(?:[^\w$]|_)+", "-", _spell_symbols(part)).strip("-") for part in parts)


def _spell_symbols(text: str) -> str:
    if text.isascii():
        return text
    return "".join(f"{ord(each):x}" if unicodedata.category(each) == "So" else each for each in text)
