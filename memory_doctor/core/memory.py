"""The Markdown memory that a host has found, as the shared checks need it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of
from memory_doctor.markdown.references import References, folded_stem, link_key
from memory_doctor.notes.similar_names import SimilarNames
from memory_doctor.notes.tree import Note, NoteTree

# What a workspace keeps its memory under.
ROOT_NAMES = frozenset({"MEMORY.md", "memory.md", "memory"})


@dataclass(frozen=True, eq=False)
class Memory:
    # Every note, MEMORY.md included. They are checked, snapshotted and exported.
    tree: NoteTree
    # MEMORY.md, whose Markdown links must lead somewhere.
    index: Note | None = None
    # Folders beside the index's own that its links may be relative to.
    link_bases: tuple[Path, ...] = ()
    # False where those folders are unknown, as in a bare copy. Only links among the notes are judged then.
    link_bases_known: bool = True
    # The line with which the host separates a note's entries, where that is not a blank one.
    entry_separator: str = ""

    @cached_property
    def by_link_key(self) -> dict[str, Note]:
        """Each note under its file name, and under the name in its frontmatter where no file has that."""
        headers = ((note, note.facts.references.front_matter) for note in self.tree.notes if note.facts)
        by_key = {link_key(header.name): note for note, header in headers if header and header.name}
        return by_key | dict(zip(reversed(self.similar_names.keys), reversed(self.tree.notes), strict=True))

    @cached_property
    def by_stem(self) -> dict[str, list[Note]]:
        """The notes under their folded file names, without the suffix."""
        found: dict[str, list[Note]] = {}
        for note in self.tree.notes:
            found.setdefault(folded_stem(note.name), []).append(note)
        return found

    @cached_property
    def similar_names(self) -> SimilarNames:
        return SimilarNames(self.tree.notes)

    @cached_property
    def link_graph(self) -> tuple[list[str], list[References | None]]:
        """All that the checks of links between notes depend on. Most edits leave it equal."""
        notes = self.tree.notes
        return [note.path for note in notes], [
            note.facts.references if note.facts and not note.facts.blank else None for note in notes
        ]

    @property
    def has_notes(self) -> bool:
        return any(note.is_filled for note in self.tree.notes)


def is_a_workspace(folder: Path, disk: Disk) -> bool:
    """Whether a folder is or has a memory by its name. A package of code called `memory` is none."""
    names = disk.names_or_none(folder)
    inside = names if folder.name == "memory" else disk.names_or_none(folder / "memory")
    is_code = inside and not any(name.endswith(".md") and name != "README.md" for name in inside)
    has_folder = folder.name == "memory" or "memory" in names
    return bool(names & {"MEMORY.md", "memory.md"}) or (
        has_folder and not (is_code and checkout_of(disk, folder))
    )
