"""Chooses the agents by which a repository is judged: its memories, and the hosts that read its files."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.repository_settings import RepositorySettings
from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Host, all_hosts, host_of
from memory_doctor.core.project import ProjectFiles
from memory_doctor.core.redaction import PathNamer
from memory_doctor.discovery.agents import memories_at
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within, lies_in

NOBODY = Environment(Path("/nonexistent/home"))


class Run(NamedTuple):
    """An agent to diagnose, and which of its findings count."""

    agent: Agent
    # The folder that a command must be given to find this agent.
    folder: Path
    # False for a host that the team does not use. Its limits and rules then raise nothing.
    is_used: bool = True
    only: Collection[str] = ()


class Runs:
    def __init__(self, settings: RepositorySettings, disk: Disk) -> None:
        self._root, self._settings, self._disk = settings.root, settings, disk
        self._files = ProjectFiles.around(self._root, disk, PathNamer([self._root]), NOBODY.home)

    def covering(self, targets: Sequence[Path], kinds: Sequence[str]) -> list[Run]:
        """The memories among these files and folders, and the hosts, unless a memory holds each of them."""
        found = (run for folder in targets if folder.is_dir() for run in self._memories_in(folder, kinds))
        memories = list({(run.agent.kind, run.agent.workspace): run for run in found}.values())
        apart = {str(run.folder) for run in memories} - {str(self._root)}
        if all(lies_in(str(each), apart) for each in targets):
            return memories
        runs = [*memories, *self._of_hosts(kinds or self._settings.values.hosts, memories)]
        for folder in (each for each in targets if all(run.folder != each for run in memories)):
            if folder.is_dir() and ("folder" in kinds or self._is_of_notes(folder)):
                runs += self._as_notes(folder, kinds)
        if self._files.files and not any(run.is_used and not run.only for run in runs):
            runs += self._as_notes(self._root, ())
        return runs

    def _memories_in(self, folder: Path, kinds: Sequence[str]) -> list[Run]:
        # The team's `hosts` say whose the root is. A folder that is named shows that by itself.
        named = kinds or (self._settings.values.hosts if folder == self._root else ())
        return [Run(agent, folder) for agent in memories_at(folder, named, NOBODY, self._disk)]

    def _is_of_notes(self, folder: Path) -> bool:
        """Whether most of a folder's files are Markdown, and it has nothing that a host looks for."""
        names = map(os.path.splitext, self._disk.names_or_none(folder))
        # A README or a CHANGELOG lies beside code as often as beside notes.
        endings = [ending for stem, ending in names if ending and not stem.isupper()]
        if endings.count(".md") * 2 <= len(endings) or folder.name == "skills":
            return False
        return not any(is_within(self._root / name, folder) for name in self._files.walk.files)

    def _as_notes(self, folder: Path, kinds: Sequence[str]) -> list[Run]:
        """A folder as the memory of these kinds of agent, or of none in particular."""
        hosts = map(host_of, kinds or ["folder"])
        agents = (agent for host in hosts for agent in host.at_path(folder, folder.name, NOBODY, self._disk))
        return [Run(agent, folder) for agent in agents if agent.live and not agent.project]

    def _of_hosts(self, named: Sequence[str], memories: Sequence[Run]) -> Iterator[Run]:
        """The hosts that are named or in use, and then those that merely read these files."""
        hosts = list(map(host_of, dict.fromkeys(named))) or sorted(all_hosts(), key=lambda host: host.kind)
        owned = {(run.agent.kind, run.agent.workspace) for run in memories}
        # In an agent's own workspace, AGENTS.md is that agent's.
        is_a_workspace = any(folder == self._root and kind != "folder" for kind, folder in owned)
        taken = {"AGENTS.md"} if is_a_workspace else set()
        used = [host for host in hosts if named or self._has_any(set(host.own_names) - taken)]
        readers = [] if is_a_workspace else [host for host in hosts if host not in used]
        for host in (*used, *readers):
            runs = [
                *self._at_the_root(host, host in used),
                *(self._in_subfolders(host) if host in used else ()),
            ]
            yield from (
                run for run in runs if not run.agent.live or (host.kind, run.agent.workspace) not in owned
            )

    def _at_the_root(self, host: Host, is_used: bool) -> Iterator[Run]:
        """The host's agents for a start at the root, which covers every subfolder's files."""
        for agent in host.in_repository(self._root, NOBODY, self._disk):
            is_main = agent.id == host.kind
            yield Run(replace(agent, name=host.title) if is_main else agent, agent.workspace, is_used)

    def _in_subfolders(self, host: Host) -> Iterator[Run]:
        """The host's agents in the subfolders that have settings or memories of their own."""
        for folder in self._files.folders_with({os.path.dirname(each) for each in host.project_settings}):
            paths = (folder / name for name in host.project_settings)
            settings = {str(path) for path in paths if self._disk.look(path).exists}
            name = self._files.name_of(folder)
            for agent in host.in_repository(folder, NOBODY, self._disk):
                if settings or not agent.start_folder:
                    title = f"{agent.name or host.title} in {name}"
                    renamed = replace(agent, id=f"{agent.id}:{name}", name=title)
                    yield Run(renamed, agent.workspace, only=settings if agent.start_folder else ())

    def _has_any(self, names: Collection[str]) -> bool:
        folders = (self._root, *self._files.folders_with(names))
        paths = (f"{folder}/{name}" for folder in folders for name in names)
        return any(self._disk.look(path).exists and not self._settings.covers(path) for path in paths)
