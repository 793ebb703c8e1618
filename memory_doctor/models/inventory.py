"""What an agent's memory consists of, and what of it reaches the prompt."""

from typing import Literal

from memory_doctor.models.base import Payload
from memory_doctor.terms import Accident, ChangeKind, Fate, PathKind, Role, Unit


class PathInfo(Payload):
    path: str
    exists: bool
    kind: PathKind
    redacted: bool | None = None
    markdown_files: int | None = None
    error: str | None = None


class MemoryRoot(PathInfo):
    id: str


class Workspace(Payload):
    path: str
    exists: bool
    memory_roots: list[MemoryRoot]


class NoteTotals(Payload):
    count: int
    bytes: int


class LoadEntry(Payload):
    """How much of one file reaches the prompt. The lost part begins `lostFrom` units into the file."""

    path: str
    unit: Unit
    size: int
    limit: int
    loaded: int
    lost_lines: tuple[int, int] | None = None
    lost_from: int | None = None
    assumed: bool | None = None
    refused: bool | None = None


class SourceEntry(Payload):
    """A file that could feed the agent, and what becomes of it.

    `reason` is a word for programs, and `detail` says it in full. `blockedLines` are entries that the host
    withholds. A `borrowed` file is checked and kept under another agent, such as the host's user-level one.
    `tokens` estimates what it adds to the prompt at the start.
    """

    path: str
    role: Role
    fate: Fate
    reason: str | None = None
    detail: str | None = None
    unit: Unit | None = None
    size: int | None = None
    limit: int | None = None
    loaded: int | None = None
    lost_lines: tuple[int, int] | None = None
    lost_from: int | None = None
    blocked_lines: list[tuple[int, int]] | None = None
    assumed: bool | None = None
    borrowed: bool | None = None
    tokens: int | None = None


class SkillEntry(Payload):
    """A skill or a command, and what the prompt lists of it at the start.

    `fate` is `loaded` if its description is there, `cut` if only its name or a part is, and else `never`.
    """

    name: str
    path: str
    fate: Fate
    reason: str | None = None
    borrowed: bool | None = None
    tokens: int | None = None


class UnrecordedChange(Payload):
    """A change that no snapshot has recorded yet. `version` is the file's last, which a new file lacks."""

    path: str
    change: ChangeKind
    version: int | None = None
    accident: Accident | None = None


class PendingChanges(Payload):
    """How many files await review, and how many of those show a sign of an accident.

    `unrecorded` lists the first 200 changes since the last snapshot, and `omitted` counts the rest.
    """

    unreviewed: int
    accidents: int
    unrecorded: list[UnrecordedChange] | None = None
    omitted: int | None = None


class HostRelease(Payload):
    """The release of the host whose rules were applied, and the one in use where that can be told."""

    modelled: str
    found: str | None = None
    # True where the rules were read in the host's source, and never compared with the running host.
    source_only: bool | None = None


class Coverage(Payload):
    notes: int
    current: int
    changed: int
    missing: int
    deleted: int


class Backend(Payload):
    configured: str
    provider: str | None = None
    model: str | None = None
    files: int | None = None
    chunks: int | None = None
    dirty: bool | None = None
    db: PathInfo | None = None
    extra_paths: list[PathInfo] | None = None
    coverage: Coverage | None = None


class QmdCollection(PathInfo):
    name: str
    pattern: str


class QmdSessions(Payload):
    enabled: bool
    export_dir: PathInfo | None = None


class Qmd(Payload):
    enabled: bool
    index: PathInfo | None = None
    collections: list[QmdCollection] | None = None
    sessions: QmdSessions | None = None


class SuffixedFile(Payload):
    name: str
    suffix: int


class FilenameGroup(Payload):
    stem: str
    state: Literal["collision-suffixed", "suffix-gap"]
    files: list[SuffixedFile]


class FilenameDiagnostics(Payload):
    status: str
    groups: list[FilenameGroup]


class SessionMemory(Payload):
    hook_configured: bool
    enabled: bool
    memory_dir: PathInfo
    filename_diagnostics: FilenameDiagnostics | None = None


class MemoryPlugin(Payload):
    configured_slot: str
    enabled: bool
    reason: str | None = None


class Inventory(Payload):
    """What an agent's memory consists of. A section that the host lacks is left out.

    `records` counts structured memory by type. `sources` leaves out the notes that are `on_demand`, which
    `onDemandNotes` counts, and the `never` notes beyond the first 200, which `omittedSources` counts.
    `watched` says whether the host will run the hook that `setup` registers. `tokens` estimates all that
    loads at the start. `notChecked` has the project's files that look meant for an agent, but not for this
    one, and its folders that could not be searched. `changes` needs a snapshot to compare with.
    """

    agent_id: str
    name: str
    kind: str
    workspace: Workspace
    notes: NoteTotals | None = None
    records: dict[str, int] | None = None
    load: list[LoadEntry] | None = None
    backend: Backend | None = None
    qmd: Qmd | None = None
    session_memory: SessionMemory | None = None
    memory_plugin: MemoryPlugin | None = None
    host_release: HostRelease | None = None
    sources: list[SourceEntry] | None = None
    on_demand_notes: int | None = None
    omitted_sources: int | None = None
    watched: bool | None = None
    tokens: int | None = None
    skills: list[SkillEntry] | None = None
    not_checked: list[str] | None = None
    changes: PendingChanges | None = None


class PromptSource(SourceEntry):
    """A source, with the `text` that loads of it if that was asked for."""

    text: str | None = None


class Prompt(Payload):
    agent_id: str
    name: str
    kind: str
    workspace: str
    sources: list[PromptSource]
    tokens: int
    skills: list[SkillEntry]
    not_checked: list[str]

    @classmethod
    def of(cls, inventory: Inventory, sources: list[PromptSource] | None = None) -> "Prompt":
        """With no `sources` it has those of the inventory, which lacks the notes that are `on_demand`."""
        # Not validated again, as a newer gateway's inventory may hold words that are unknown here.
        listed = (PromptSource.model_construct(**dict(source)) for source in inventory.sources or ())
        return cls(
            agent_id=inventory.agent_id,
            name=inventory.name,
            kind=inventory.kind,
            workspace=inventory.workspace.path,
            sources=list(listed) if sources is None else sources,
            tokens=inventory.tokens or 0,
            skills=inventory.skills or [],
            not_checked=inventory.not_checked or [],
        )
