"""The texts in which words are looked for: sources, notes that lie elsewhere, and kept versions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from gateway.history.files import path_of, went_with_its_folder
from gateway.models.changes import Recorded
from gateway.models.pages import Window
from gateway.models.when import local_time
from gateway.store import timeline
from gateway.store.copies import Copies
from gateway.store.database import Database
from gateway.store.pages import END
from memory_doctor import Diagnosis, limits
from memory_doctor.changes.findings import LOSS_CODES
from memory_doctor.changes.lines import keys_of
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.redaction import shown
from memory_doctor.core.source import Lines, Source
from memory_doctor.files.disk import Disk, OffLimits
from memory_doctor.files.questions import real_path
from memory_doctor.notes.tree import Note, note_bytes, walk_notes
from memory_doctor.search.fates import Explanation, curable_finding, explain, finding_to_cure
from memory_doctor.search.unread import sources_with_notes, unchecked_notes

_LEFT_BEHIND = ("load.stranded", "load.split", "load.left_behind")


class Reader:
    """Reads notes that a diagnosis was allowed to read. Each folder's real path is looked up only once."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self.disk, self._real_folder = Disk(diagnosis.fence), cache(real_path)

    def real(self, note: Note) -> str:
        folder, _, name = note.path.rpartition("/")
        return real_path(note.path) if note.linked else f"{self._real_folder(folder)}/{name}"

    def read(self, note: Note) -> bytes | None:
        try:
            if note.linked or note.facts is None:
                return note_bytes(self.disk, note)
            return self.disk.read_listed(self.real(note), limits.NOTE_BYTES)
        except (OSError, OffLimits):
            return None


@dataclass(slots=True)
class LiveFile:
    """A file as it is now. One that is not among the asked agents' sources has one fate for all lines."""

    diagnosis: Diagnosis
    reader: Reader
    note: Note
    fate: Source | Explanation
    former_home: str | None = None

    @property
    def path(self) -> str:
        return self.note.path

    @property
    def real(self) -> str:
        return self.reader.real(self.note)

    def read(self) -> bytes | None:
        return self.reader.read(self.note)

    def explain(self, lines: Lines) -> Explanation:
        return explain(self.fate, lines) if isinstance(self.fate, Source) else self.fate

    def fix(self, lines: Lines) -> str | None:
        if self.former_home:
            finding = curable_finding(self.diagnosis, _LEFT_BEHIND, self.former_home)
        else:
            finding = finding_to_cure(self.diagnosis, self.path, self.explain(lines).reason)
        return finding.fix if finding else None


@dataclass(slots=True)
class KeptVersion:
    """An earlier text of a file. `ended` is when a snapshot first saw something else there, if one has."""

    diagnosis: Diagnosis
    copies: Copies
    version: Recorded
    ended: float | None

    @property
    def path(self) -> str:
        return path_of(self.diagnosis.agent, self.version.name)

    @property
    def has_no_folder(self) -> bool:
        return went_with_its_folder(self.diagnosis.agent, self.version.name)

    def read(self) -> bytes | None:
        return self.copies.read(self.version.sha256 or "")

    def explain(self, lines: Lines) -> Explanation:
        when = f"on {local_time(self.ended)}" if self.ended else "since the last snapshot"
        what = "Its worktree or project has gone" if self.has_no_folder else f"Lost {when}"
        return Explanation("lost", None, f"{what}. It is kept in version {self.version.version}.")

    def fix(self, lines: Lines) -> str:
        """The cure of the loss, which keeps what was written since. Failing that, the whole earlier text."""
        losses = self.diagnosis.losses.get(self.version.name, ())
        lost = {line.key for each in losses for line in each.lines_in(self.read() or b"")}
        codes = [code.name for code in LOSS_CODES.values()]
        if lost.issuperset(keys_of(self.read() or b"")[lines[0] - 1 : lines[1]]) and (
            finding := curable_finding(self.diagnosis, codes, self.path)
        ):
            return finding.fix
        which = ("--version", str(self.version.version), *agent_option(self.diagnosis.agent.id))
        if self.has_no_folder and shown(self.path) == self.path:
            return str(Command.of(PROGRAM, "show", self.path, *which))
        named = [self.path] if self.diagnosis.namer.is_public(self.path) else []
        return str(Command.of(PROGRAM, "restore" if named else "diff", *named, *which))


Place = LiveFile | KeptVersion


def sources_of(diagnosis: Diagnosis) -> Iterator[LiveFile]:
    reader = Reader(diagnosis)
    return (LiveFile(diagnosis, reader, note, source) for source, note in sources_with_notes(diagnosis))


def unchecked_files(diagnosis: Diagnosis) -> Iterator[LiveFile | str]:
    """The project's files that are meant for some other agent, or the name of one that cannot be searched."""
    reader = Reader(diagnosis)
    fate = Explanation(
        "never", "not checked", "In a file that looks meant for an agent, but none here reads it."
    )
    for each in unchecked_notes(diagnosis):
        yield each if isinstance(each, str) else LiveFile(diagnosis, reader, each, fate)


def left_in_former_homes(diagnosis: Diagnosis) -> Iterator[LiveFile]:
    reader = Reader(diagnosis)
    # A folder that the doctor cannot see may be this very one, under another mount.
    for folder, where in () if diagnosis.agent.is_unmapped else diagnosis.agent.former_homes:
        fate = Explanation("never", "former home", f"Left in {where}, which the host does not load here.")
        for note in walk_notes(reader.disk, folder, folder).notes:
            yield LiveFile(diagnosis, reader, note, fate, str(folder))


def files_of_another(diagnosis: Diagnosis) -> Iterator[LiveFile]:
    agent, reader = diagnosis.agent, Reader(diagnosis)
    sentence = f"In the memory of another project or agent, {agent.name}, which does not load here."
    fate = Explanation("never", "another agent", sentence)
    return (LiveFile(diagnosis, reader, note, fate) for note in diagnosis.facts.files)


def kept_versions(diagnosis: Diagnosis, database: Database, copies: Copies) -> Iterator[KeptVersion]:
    """The agent's versions that have a copy, newest first, but for those that equal a file as it is now."""
    if not database.exists:
        return
    with database.reading() as connection:
        versions, _ = timeline.page(connection, {diagnosis.agent.key: None}, Window(END - 1))
    present = {note.facts.sha256 for note in diagnosis.facts.files if note.facts}
    next_at: dict[str, float] = {}
    for version in versions:
        if version.has_copy and version.sha256 not in present:
            yield KeptVersion(diagnosis, copies, version, next_at.get(version.name))
        next_at[version.name] = version.at
