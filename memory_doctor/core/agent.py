"""An agent: one memory to diagnose."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from memory_doctor.files.fence import lies_in
from memory_doctor.path_map import PathMap

# The words for a former home that the user has named.
NAMED_HOME = "the folder that `former` names"
# The partition of an agent that has no memory of its own, and whose workspace is a project's folder.
PROJECT = "project"


@dataclass(frozen=True)
class Agent:
    """One memory to diagnose. A host subclasses it to carry what discovery has learnt.

    Agents are compared to tell whether an earlier diagnosis still holds, so their fields are plain values.
    """

    id: str
    kind: str
    workspace: Path
    state_folder: Path | None = None
    project: Path | None = None
    # Folders of transcripts and session exports: counted by name, never opened.
    transcripts: tuple[Path, ...] = ()
    # Where this agent's memory used to be, or would be by default, each with words for a message.
    former_homes: tuple[tuple[Path, str], ...] = ()
    # Those among them that the host still loads, for a start in another folder of the project.
    homes_in_use: tuple[Path, ...] = ()
    # Tells apart agents of one kind that keep separate memories in one workspace.
    partition: str = ""
    # False when the agent has no memory to call its own, or will never run again: others may read there.
    live: bool = True
    # Filled in by discovery: the real workspace, those of all live agents, and everyone's real transcripts.
    real_workspace: str = ""
    live_workspaces: frozenset[str] = field(default=frozenset(), repr=False)
    real_transcripts: frozenset[str] = field(default=frozenset(), repr=False)
    # Also from discovery: whether this memory is out of use, and a live agent has taken over its notes.
    carried_over: bool = False
    # What people call it, such as its project's folder. Discovery puts the id here if the host gives none.
    name: str = ""
    # True for an agent that is the default only when there is no other, as one of a newly supported kind.
    secondary: bool = False
    # True for an agent that only the caller's snapshots still know. See `GoneAgent`.
    gone: bool = False
    # True where the memory is still there, and the folder of the project that it belongs to is not.
    project_gone: bool = False
    # The folder that the system would not let discovery list, where that leaves the project's unknown.
    denied_folder: Path | None = None
    # For a memory that is filed under a project of a former home folder, that project's agent in this one.
    moved_to: "Agent | None" = None
    # The id that discovery gives it, where it has another because its project's folder was named.
    alias: str = ""
    # The working directory, for an agent that discovery finds only there, or finds otherwise elsewhere.
    found_in: Path | None = None
    # True where it is in a project only because its host is installed, and the user has not named its kind.
    is_guest: bool = False
    # False where the host is only installed, and has neither run in this project nor a file in it.
    is_used: bool = True
    # The folders of the container that its host runs in, if it does.
    paths: PathMap = field(default_factory=PathMap, repr=False)
    # The name of the entry in the settings whose `path` holds it.
    declared_as: str = ""

    @property
    def label(self) -> str:
        """Its name with its kind, since the agents of one project's hosts have the same name."""
        return self.name if self.name.startswith(f"{self.kind}:") else f"{self.name} ({self.kind})"

    @property
    def roots(self) -> tuple[Path, ...]:
        """What a report may name. Any other path is redacted."""
        return tuple(root for root in (self.workspace, self.state_folder, self.project) if root)

    @property
    def is_unmapped(self) -> bool:
        """Whether its workspace is in a container, and lies or links outside all that is mounted there."""
        return bool(self.paths) and not lies_in(self.real_workspace, self.paths.real_folders())

    @property
    def project_folder(self) -> Path | None:
        """The folder of the project that it works on, if it is a project's agent."""
        return self.workspace if self.partition == PROJECT else self.project

    @property
    def start_folder(self) -> Path | None:
        """The folder that a conversation starts in, if the project's files feed this agent."""
        return None

    @property
    def write_locks(self) -> tuple[Path, ...]:
        """The files on which the host takes `flock` while it changes its memory."""
        return ()

    def is_user_instructions(self, path: Path) -> bool:
        """Whether the host takes the user's own instructions from here, where no note or project lies."""
        return False

    def is_written_for(self, path: Path) -> bool:
        """Whether a file that the host reads is meant for it. Its rules raise only info in any other."""
        return True

    @property
    def key(self) -> str:
        """Names this memory in stored history and locks, whatever the agent is called."""
        identity = "\0".join((self.kind, self.real_workspace, self.partition))
        return hashlib.sha256(os.fsencode(identity)).hexdigest()[:32]


@dataclass(frozen=True)
class GoneAgent(Agent):
    """An agent with kept notes that discovery no longer finds, and whose folder is missing or emptied."""

    stored_key: str = ""
    # Whether its going has been accepted. It is then found only by name, for restoring.
    accepted: bool = False

    @property
    def key(self) -> str:
        return self.stored_key


@dataclass(frozen=True)
class MovedHome(Agent):
    """Stands for all that belongs to a home folder which has moved here. Its diagnosis reports the move."""

    # The memories that no longer load, each with its `moved_to`.
    memories: tuple[Agent, ...] = ()
    # The key of each agent whose history is filed under the former home, with that home.
    histories: tuple[tuple[str, Path], ...] = ()
