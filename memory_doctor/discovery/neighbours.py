"""Tells each agent about the others: which workspaces are theirs, and where they keep transcripts.

What is the same for all agents is made once and shared, so the cost grows in step with their number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.redaction import shown
from memory_doctor.files.disk import Disk
from memory_doctor.text import printable


def with_neighbours(agents: Sequence[Agent], disk: Disk) -> list[Agent]:
    reals = [disk.real(agent.workspace) for agent in agents]
    live = frozenset(real for agent, real in zip(agents, reals, strict=True) if agent.live)
    transcripts = _with_all_transcripts(agents, disk)
    carried_over = disk.separately(partial(_carried_over, agents))
    return [
        replace(
            agent,
            id=printable(agent.id),
            name=shown(agent.name or agent.id),
            real_workspace=real,
            carried_over=is_carried_over,
            live_workspaces=live,
            real_transcripts=transcripts[id(agent.transcripts)],
        )
        for agent, real, is_carried_over in zip(agents, reals, carried_over, strict=True)
    ]


def _with_all_transcripts(agents: Sequence[Agent], disk: Disk) -> dict[int, frozenset[str]]:
    """Each agent's real folders of transcripts together with everyone's, by the `id` of its own tuple.

    A host may give all its agents one long tuple, and going by identity goes through that only once.
    """
    distinct = {(id(agent.transcripts), agent.state_folder): agent.transcripts for agent in agents}
    # Only those in a host's own folder: a config must not be able to blind another agent's diagnosis.
    common = {
        folder
        for (_, state), own in distinct.items()
        for folder in own
        if state and folder.is_relative_to(state)
    }
    joined = cache(lambda extra: frozenset(map(disk.real, common | extra)))
    return {id(own): joined(frozenset(own) - common) for own in distinct.values()}


def _carried_over(agents: Sequence[Agent], disk: Disk) -> list[bool]:
    """For each agent, whether its notes all have namesakes in its successor, or copies in a live one."""
    successors = {home: a.workspace for a in agents if a.live for home, _ in a.former_homes}
    live = cache(
        lambda kind: _LiveWorkspaces([a.workspace for a in agents if a.live and a.kind == kind], disk)
    )

    def is_carried_over(old: Agent) -> bool:
        successor = successors.get(old.workspace)
        if successor is None and (old.live or not old.secondary):
            return False
        names = frozenset(name for name in disk.names_or_none(old.workspace) if name.endswith(".md"))
        if successor:
            return names <= disk.names_or_none(successor)
        return bool(names) and live(old.kind).hold_copies(old.workspace, names)

    return [is_carried_over(agent) for agent in agents]


class _LiveWorkspaces:
    """The workspaces of one kind's live agents, indexed by the names and the sizes of their files."""

    def __init__(self, folders: Sequence[Path], disk: Disk) -> None:
        self._folders, self._disk = folders, disk
        self._by_size = cache(self._index_sizes)
        self._held = cache(lambda folder: set(self._sizes(folder, disk.names_or_none(folder))))

    def hold_copies(self, old: Path, names: frozenset[str]) -> bool:
        """Whether one of them has all these names, and files of the sizes of most."""
        if not (by_size := self._by_size(names)):
            return False
        wanted = self._sizes(old, names - {"MEMORY.md"} or names)
        matches = Counter(folder for size in wanted for folder in by_size.get(size, ()))
        return 2 * max(matches.values(), default=0) > len(wanted)

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for folder in dict.fromkeys(self._folders):
            for name in self._disk.names_or_none(folder):
                by_name[name].append(folder)
        return by_name

    def _index_sizes(self, names: frozenset[str]) -> dict[int, list[Path]]:
        by_size = defaultdict(list)
        for folder in min((self._by_name.get(name, ()) for name in names), key=len):
            if names <= self._disk.names_or_none(folder):
                for size in self._held(folder):
                    by_size[size].append(folder)
        return by_size

    def _sizes(self, folder: Path, among: Iterable[str]) -> list[int]:
        return [found.size for name in among if (found := self._disk.look(folder / name).target)]
