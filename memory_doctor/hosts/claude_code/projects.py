"""Works out which memory belongs to which project, and makes the agent for it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of, project_of, worktrees_of
from memory_doctor.hosts.claude_code.agents import KIND, ClaudeAgent, PossibleHome
from memory_doctor.hosts.claude_code.key_folders import KeyFolders
from memory_doctor.hosts.claude_code.keys import dashed
from memory_doctor.hosts.claude_code.moved_home import FormerHomes
from memory_doctor.hosts.claude_code.moves import Moves, Origin
from memory_doctor.hosts.claude_code.settings import effective, managed_settings

_OLDER_KEY = "an older spelling of this project's key"


class Projects:
    """The projects of one config folder. An agent's id is `prefix`, a colon and its key."""

    def __init__(self, config: Path, prefix: str, environment: Environment, disk: Disk) -> None:
        self._config, self._prefix, self._environment, self._disk = config, prefix, environment, disk
        self.keys = KeyFolders(config, disk, environment.paths)
        self._managed = managed_settings(disk, environment)
        self._moves, self._former_homes = Moves(self.keys), FormerHomes(self.keys, environment.home)

    def under_key(self, key: str) -> ClaudeAgent:
        """The agent that a key's folder stands for. It is not live if the host would no longer use it."""
        folder, gone, _, denied = self.keys.find(key)
        if key != dashed(key) and key.startswith("-") and self.keys.exists(dashed(key)):
            return self._superseded(key, folder, "the host now spells this project's key with dashes")
        if project := self._former_homes.project_of(key):
            moved = self._superseded(key, None, "they belong to a home folder that has moved here")
            return replace(moved, name=f"{name_of(project)} (former home)", moved_to=self.started_in(project))
        if folder is None or project_of(self._disk, folder) == folder:
            agent = self._with_memory(replace(self._plain(key, folder), denied_folder=denied), key)
            return replace(agent, live=False, secondary=True, project_gone=True) if gone else agent
        started = self.started_in(folder)
        if started.id == f"{self._prefix}:{key}":
            return started
        return self._superseded(key, folder, f"the host loads the memory of {started.name} in this folder")

    def started_in(self, folder: Path, key: str | None = None) -> ClaudeAgent:
        """The agent whose memory the host loads in a real folder. `key` is one that the user has chosen."""
        project = project_of(self._disk, folder)
        own_key = key or self.keys.key_of(project)
        agent = self._plain(own_key, project)
        if folder == project:
            return self._with_memory(agent, own_key)
        checkout = checkout_of(self._disk, folder)
        started = replace(agent, start=folder, checkout=checkout)
        custom = custom_folder(started, self._environment, self._disk)
        if custom and not key and custom != custom_folder(agent, self._environment, self._disk):
            # The settings of this subfolder or worktree give it a memory of its own.
            own_key = self.keys.key_of(folder)
            return self._with_memory(
                replace(self._plain(own_key, folder), project=project, start=folder, checkout=checkout),
                own_key,
            )
        return self._with_memory(started, own_key)

    def memory_meant_by(self, word: str, folder: Path) -> Path:
        """The memory that the user means by an agent's id, a gone project's name, or a folder."""
        keys = [word.rpartition(":")[2], self.keys.key_of(Path(self._disk.real(folder)))]
        key = next((key for key in keys if key and "/" not in key and self.keys.is_used(key)), None)
        if key is None and "/" not in word:
            named = [
                key for key in self._moves.gone_with_notes() if self._last_known_name(key) == dashed(word)
            ]
            key = named[0] if len(named) == 1 else None
        if key:
            return self.keys.memory(key)
        return folder / "memory" if folder.parent == self.keys.folder else folder

    def _possible_home(self, origin: Origin) -> PossibleHome:
        is_likely = origin.is_near or origin.weight > 0
        return PossibleHome(self.keys.memory(origin.key), self._last_known_name(origin.key), is_likely)

    def _plain(self, key: str, project: Path | None) -> ClaudeAgent:
        return ClaudeAgent(
            f"{self._prefix}:{key}",
            KIND,
            self.keys.memory(key),
            self._config,
            project,
            transcripts=(self.keys.folder,),
            name=name_of(project) if project else self._last_known_name(key),
            managed_files=self._managed,
        )

    def _superseded(self, key: str, folder: Path | None, why: str) -> ClaudeAgent:
        return replace(self._plain(key, folder), live=False, secondary=True, superseded=why)

    def _with_memory(self, agent: ClaudeAgent, key: str) -> ClaudeAgent:
        """Give the agent the folder that the settings name, and the memories that it no longer loads."""
        homes = [(self.keys.memory(older), _OLDER_KEY) for older in self.keys.older_spellings(key)]
        if agent.project and key == self.keys.key_of(agent.project):
            homes += self._memories_within(agent.project)
            origin, possible = self._moves.origins_of(agent.project)
            if origin:
                where = f"the memory of the former project {self._last_known_name(origin)}"
                homes.append((self.keys.memory(origin), where))
            agent = replace(agent, possible_homes=tuple(map(self._possible_home, possible)))
        custom = custom_folder(agent, self._environment, self._disk)
        if custom and custom != agent.workspace:
            homes.insert(0, (agent.workspace, "the default folder"))
            # Projects may share one custom folder, and each still has settings and hooks of its own.
            agent = replace(agent, workspace=custom, partition=key)
        return replace(agent, former_homes=tuple(dict(homes).items()))

    def _memories_within(self, project: Path) -> Iterator[tuple[Path, str]]:
        """The memories under the keys of a repository's worktrees and subfolders."""
        worktrees = worktrees_of(self._disk, project)
        if not worktrees and not self._disk.look(project / ".git").exists:
            return
        for tree in worktrees:
            key = self.keys.key_of(tree)
            is_its = self._disk.look(tree).is_missing or project_of(self._disk, tree) == project
            for each in (key, *self.keys.older_spellings(key)) if is_its and tree != project else ():
                if self.keys.is_used(each):
                    yield self.keys.memory(each), f"the memory of the worktree {tree.name}"
        for tree in (project, *worktrees):
            for key in filter(self.keys.is_used, self.keys.starting_with(f"{self.keys.key_of(tree)}-")):
                folder = self.keys.find(key).project
                if folder and tree in folder.parents and project_of(self._disk, folder) == project:
                    kind = "worktree" if folder in worktrees else "subfolder"
                    yield self.keys.memory(key), f"the memory of the {kind} {folder.name}"

    def _last_known_name(self, key: str) -> str:
        """What is left of the key after the last folder that still exists and is no project itself."""
        for folder, rest in reversed(self.keys.find(key).remains):
            if Path(folder) == self._environment.home or not self.keys.exists(self.keys.key_of(Path(folder))):
                return rest.strip("-")
        return "" if key.startswith("-") else key


def name_of(project: Path) -> str:
    """A project's folder as it is spelt. A bare repository that is hidden in a folder goes by that folder."""
    return project.parent.name if project.name == ".bare" else project.name


def custom_folder(agent: ClaudeAgent, environment: Environment, disk: Disk) -> Path | None:
    """The folder that `autoMemoryDirectory` names, if the host accepts the value."""
    files = agent.settings_files
    value = disk.separately(lambda disk: effective(disk, files, "autoMemoryDirectory")[0])
    usable = isinstance(value, str) and value.startswith(("/", "~/")) and value.strip("~/.")
    return environment.expand(value) if usable else None
