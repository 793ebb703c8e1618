"""The agents as they are now: those that discovery finds, and those of the store that have gone."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gateway.diagnoses.moved_home import moved_home
from gateway.store import presence
from gateway.store.baselines import Baselines
from gateway.store.database import Database, StoreUnusable
from gateway.store.manifests import Manifests
from gateway.store.snapshots import identity_of
from memory_doctor import Agent, Environment
from memory_doctor.core.agent import GoneAgent, MovedHome
from memory_doctor.core.host import host_of
from memory_doctor.discovery.agents import (
    Declared,
    Undiscovered,
    agents_of_kind,
    discovery_fence,
    joined_with_declared,
    places_searched,
)
from memory_doctor.discovery.cache import CachedResult
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.questions import real_path
from memory_doctor.registry import HOSTS


class Discovery:
    """Finds agents, and gives the same list again for as long as they are the same.

    Each host has a cache of its own, so that a change in one's files costs nothing for the others.
    """

    def __init__(self, environment: Environment, declared: Sequence[Declared], *, search: bool) -> None:
        self._environment, self._declared = environment, declared
        self._lock = threading.Lock()
        kinds = sorted(HOSTS) if search else []
        self._hosts = [CachedResult(partial(agents_of_kind, kind, environment)) for kind in kinds]
        self._found: list[list[Agent]] = []
        self._all = self._cache_for_all()

    def agents(self) -> list[Agent]:
        with self._lock:
            fence = discovery_fence(self._environment)
            found = [host.result(fence) for host in self._hosts]
            if found != self._found:
                self._found = found
                self._all = self._cache_for_all()
            return self._all.result(fence)

    def _cache_for_all(self) -> CachedResult[list[Agent]]:
        discovered = [agent for agents in self._found for agent in agents]
        return CachedResult(partial(joined_with_declared, discovered, self._declared, self._environment))


class MissingAgents:
    """Says which recorded agents have gone. It reads the store only after that has been written to.

    With `folders`, only the agents of those folders count. Without `search`, those in the hosts' own
    folders do not.
    """

    def __init__(
        self,
        database: Database,
        baselines: Baselines,
        environment: Environment,
        folders: Sequence[Declared],
        *,
        search: bool,
    ) -> None:
        self._database, self._environment, self._search = database, environment, search
        self._baselines, self._manifests = baselines, Manifests(database.state_dir)
        self._folders = [real_path(each.path) for each in folders if each.path]
        self._lock = threading.Lock()
        self._disk = Disk()
        self._keeps_notes: dict[str, bool] = {}
        # The agents that are recorded but not found, and the two things that this was worked out from.
        self._unfound: tuple[MovedHome | None, list[GoneAgent]] = (None, [])
        self._inputs: tuple[object, object] = (None, None)

    def added_to(self, found: list[Agent]) -> list[Agent]:
        """All that discovery finds, and then the agents that have gone. Accepted ones are among them.

        What a former home has left behind is one agent, and none once that has been carried over.
        """
        with self._lock, suppress(StoreUnusable):  # each diagnosis reports that
            self._disk = Disk(earlier=self._disk)
            keys = self._disk.derive(MissingAgents, [self._database.path], self._recorded_keys)
            if self._inputs[0] is not found or self._inputs[1] is not keys:
                self._unfound, self._keeps_notes = self._not_among(keys, found), {}
                self._inputs = found, keys
        moved, unfound = self._unfound
        gone = [agent for agent in unfound if _is_vacant(agent) and self._has_notes(agent)]
        listed = [*filter(None, [moved]), *(each for each in found if not (each.moved_to and self._search))]
        return [*listed, *_with_unique_ids(gone, listed)] if gone else listed

    def inside(self, kind: str, project: Path, found: Sequence[Agent]) -> list[GoneAgent]:
        """The agents whose folders are missing from a project, or from those that all projects share."""
        if not self._database.exists:
            return []
        real, gone = real_path(project), []
        shared = [real_path(folder) for folder in host_of(kind).shared_folders(self._environment)]
        with suppress(StoreUnusable):  # each diagnosis reports that
            with self._database.reading() as connection:
                keys = set(presence.keys_in_project(connection, kind, real))
                keys.update(key for folder in shared for key in presence.keys_under(connection, kind, folder))
            unfound = self._read(sorted(keys - {agent.key for agent in found}))
            recorded = (
                agent
                for agent, _ in unfound
                if any(is_within(agent.real_workspace, folder) for folder in (real, *shared))
            )
            gone = [each for each in recorded if not each.workspace.exists() and self._read_has_notes(each)]
        return list(_with_unique_ids(gone, found))

    def is_gone(self, agent_key: str) -> bool:
        """Whether notes are kept under this key whose folder is missing or emptied, whatever the scope."""
        return any(_is_vacant(agent) and self._read_has_notes(agent) for agent, _ in self._read([agent_key]))

    def _has_notes(self, agent: Agent) -> bool:
        known = self._keeps_notes
        if agent.key not in known:
            known[agent.key] = self._read_has_notes(agent)
        return known[agent.key]

    def _read_has_notes(self, agent: Agent) -> bool:
        earlier, _ = self._baselines.of(agent)
        return bool(earlier and (earlier.unavailable or earlier.workspace_files()))

    def _recorded_keys(self) -> frozenset[str]:
        """The agents in the store, and those that only a manifest knows since the store was replaced."""
        keys = frozenset(self._manifests.keys())
        if not self._database.exists:
            return keys
        with self._database.reading() as connection:
            return keys | presence.recorded_keys(connection)

    def _read(self, keys: Iterable[str]) -> list[presence.Recorded]:
        with self._database.reading() as connection:
            return [
                presence.as_gone(key, identity, presence.of(connection, key))
                for key in keys
                if (identity := identity_of(connection, key) or self._manifests.identity_of(key))
            ]

    def _not_among(
        self, keys: frozenset[str], found: list[Agent]
    ) -> tuple[MovedHome | None, list[GoneAgent]]:
        unfound = keys and keys - {agent.key for agent in found}
        if not (unfound or any(agent.moved_to for agent in found)):
            return None, []
        unknown = {agent.kind for agent in found if isinstance(agent, Undiscovered)}
        places = [real_path(place) for place in places_searched(self._environment)]
        recorded = sorted(self._read(unfound), key=lambda each: (each.agent.id, each.agent.key))
        home, state_dir = self._environment.home, self._database.state_dir
        with self._database.reading() as connection:
            moved = moved_home(connection, home, state_dir, found, recorded) if self._search else None
        left_behind = dict(moved.histories if moved else ())
        return moved, [
            each.agent
            for each in recorded
            if each.agent.kind not in unknown
            and each.agent.key not in left_behind
            and self._is_in_scope(each, places)
        ]

    def _is_in_scope(self, recorded: presence.Recorded, places: list[str]) -> bool:
        if self._folders:
            return self._is_of_folders(recorded.agent)
        is_a_hosts = any(is_within(recorded.agent.real_workspace, place) for place in places)
        return self._search if is_a_hosts else recorded.was_listed

    def _is_of_folders(self, agent: Agent) -> bool:
        project = real_path(agent.project) if agent.project else None
        return any(is_within(agent.real_workspace, each) or project == each for each in self._folders)


def _is_vacant(agent: Agent) -> bool:
    """Whether the workspace is missing, or holds no file but hidden ones. One that cannot be read is not."""
    errors: list[OSError] = []
    for _, _, names in os.walk(agent.workspace, onerror=errors.append):
        if any(not name.startswith(".") for name in names):
            return False
    return all(isinstance(error, FileNotFoundError | NotADirectoryError) for error in errors)


def _with_unique_ids(gone: Iterable[GoneAgent], found: Iterable[Agent]) -> Iterator[GoneAgent]:
    """Add part of its key to the id of an agent whose id another has taken."""
    taken = {agent.id for agent in found}
    for agent in gone:
        unique = f"{agent.id}@{agent.key[:6]}" if agent.id in taken else agent.id
        taken.add(unique)
        yield replace(agent, id=unique, name=unique if agent.name == agent.id else agent.name)
