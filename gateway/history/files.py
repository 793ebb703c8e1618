"""Works out which agents' files a user means by a path."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache

from gateway.installation import Installation
from gateway.models.changes import Files
from gateway.store import losses, timeline, versions
from gateway.store.database import Transaction
from memory_doctor import Agent
from memory_doctor.core.baseline import path_named
from memory_doctor.core.redaction import shown
from memory_doctor.errors import NotFound
from memory_doctor.files.fence import is_within
from memory_doctor.files.questions import real_path
from memory_doctor.text import sampled

_MOST_SUGGESTED = 5


def locate(
    installation: Installation, path: str, agents: Sequence[Agent], near: Sequence[Agent]
) -> list[Files]:
    """Find the file or folder at a path, for each agent that has it. It need not exist any more.

    The path is tried on disk first, and then from each workspace, where the agents in `near` come first.
    """
    with installation.database.reading() as connection:
        found = next(filter(None, _readings(connection, path, agents, near)), None)
        if found:
            return found
        raise _unknown(connection, path, agents, near)


def path_of(agent: Agent, name: str) -> str:
    return str(path_named(agent.workspace, name))


def went_with_its_folder(agent: Agent, name: str) -> bool:
    """Whether a file lay outside the workspace, in a worktree or project that is no longer there."""
    if not name.startswith("../"):
        return False
    path = path_of(agent, name)
    folders = [str(root) for root in agent.roots if is_within(path, root)] or [os.path.dirname(path)]
    return not any(map(os.path.exists, folders))


def real_paths() -> Callable[[str], str]:
    """Make a `real_path` for many files, which resolves each folder only once."""
    real_folder = cache(real_path)

    def real(path: str) -> str:
        folder, name = os.path.split(path)
        return real_path(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)

    return real


def names_at(connection: Transaction, paths: Container[str]) -> list[tuple[str, str]]:
    """The key of each agent that has a file at one of these real paths, and its name for that file."""
    real = real_paths()
    return [
        (key, name)
        for key, workspace, name in losses.files_on_record(connection)
        if real(os.path.normpath(os.path.join(workspace, name))) in paths
    ]


def holders_of(connection: Transaction, paths: Iterable[str]) -> set[tuple[str, str]]:
    """The key of each agent that has a version of one of these files, and its name for that file.

    No link is followed to a note, so editing one does not cost a look at every agent's instruction files.
    """
    real, found, sought = real_paths(), set[tuple[str, str]](), set[str]()
    reals = set(map(real, paths))
    for path in reals:
        within = versions.files_within_workspaces(connection, path)
        found.update((key, name) for key, name, role in within if role)
        sought.update([path] if not within or any(role == "instructions" for *_, role in within) else ())
    names = {os.path.basename(path) for path in reals}
    for key, workspace, name in versions.instruction_files(connection):
        is_likely = sought or name.rpartition("/")[2] in names
        if is_likely and real(os.path.normpath(os.path.join(workspace, name))) in reals:
            found.add((key, name))
    return found | set(names_at(connection, sought) if sought else ())


def links_to(connection: Transaction, paths: Iterable[str], key: str) -> list[tuple[str, str, str]]:
    """For each instruction file that leads to one of these paths: its agent's key, its name and that path."""
    real = real_paths()
    wanted = {real(path): path for path in paths}
    return [
        (own, name, wanted[target])
        for own, workspace, name in versions.instruction_files(connection, key)
        if (target := real(os.path.normpath(os.path.join(workspace, name)))) in wanted
    ]


def covers(files: Files) -> Callable[[str], bool]:
    """Make a test of whether a name is among these files, as it is spelt or through links."""
    if files.folder is None:
        return lambda name: files.name in (None, name)
    folders, real_folder = {files.folder, real_path(files.folder)}, cache(real_path)

    def is_under_folder(name: str) -> bool:
        parent, base = os.path.split(path_of(files.agent, name))
        spellings = (os.path.join(each, base) for each in (parent, real_folder(parent)))
        return any(is_within(path, folder) for path in spellings for folder in folders)

    return is_under_folder


def recorded_names(connection: Transaction, files: Files) -> list[str]:
    names = (each.name for each in timeline.newest_of_each(connection, files.agent.key))
    return list(filter(covers(files), names))


def _readings(
    connection: Transaction, path: str, agents: Sequence[Agent], near: Sequence[Agent]
) -> Iterator[list[Files]]:
    """Yield what the path could mean, likeliest first. A search through all names is put off if it can be."""
    on_disk = [(agent, os.path.abspath(os.path.expanduser(path))) for agent in agents]
    inside = [[(agent, path_of(agent, path)) for agent in group] for group in (near, agents)]
    for tier in [[on_disk], inside] if os.path.lexists(path) else [[on_disk, *inside]]:
        for find in (_recorded_file, _searched, _new_file):
            for places in tier:
                yield [files for agent, place in places if (files := find(connection, agent, place))]


def _recorded_file(connection: Transaction, agent: Agent, path: str) -> Files | None:
    names = (name for name in _names_for(agent, path) if timeline.oldest(connection, agent.key, name))
    name = next(names, None) or next((name for _, name, _ in links_to(connection, [path], agent.key)), None)
    return Files(agent, name) if name else None


def _searched(connection: Transaction, agent: Agent, path: str) -> Files | None:
    """Find a folder, or a file that the agent knows by way of a link to its folder."""
    names = recorded_names(connection, Files(agent, folder=path))
    if len(names) == 1 and real_path(path_of(agent, names[0])) == real_path(path):
        return Files(agent, names[0])
    is_own_folder = os.path.isdir(path) and is_within(real_path(path), agent.real_workspace)
    return Files(agent, folder=path) if names or is_own_folder else None


def _new_file(connection: Transaction, agent: Agent, path: str) -> Files | None:
    """Find a Markdown file in the workspace that no snapshot has seen."""
    name = next((name for name in _names_for(agent, path) if not name.startswith("../")), None)
    return Files(agent, name) if name and name.lower().endswith(".md") and os.path.isfile(path) else None


def _names_for(agent: Agent, path: str) -> list[str]:
    parent, base = os.path.split(path)
    spellings = (path, os.path.join(real_path(parent), base), real_path(path))
    workspaces = (agent.workspace, agent.real_workspace or agent.workspace)
    return list(dict.fromkeys(os.path.relpath(each, start) for each in spellings for start in workspaces))


def _unknown(connection: Transaction, path: str, agents: Sequence[Agent], near: Sequence[Agent]) -> NotFound:
    from difflib import get_close_matches

    known = {
        path_of(agent, name) if name.startswith("../") else name
        for agent in agents
        for name in recorded_names(connection, Files(agent))
    }
    if not known:
        return no_snapshot(near or agents)
    nearest = get_close_matches(path[-200:], known, _MOST_SUGGESTED)
    hint = f"The nearest are: {', '.join(nearest)}" if nearest else f"There are versions of {sampled(known)}"
    return NotFound(shown(f"No version of '{path}' is recorded. {hint}."), reason="unknown_path")


def no_snapshot(agents: Sequence[Agent]) -> NotFound:
    whose = f" of {sampled({agent.name for agent in agents})}" if agents else ""
    message = f"No snapshot has recorded a file{whose} yet. `memory-doctor snapshot` takes one."
    return NotFound(shown(message), reason="no_snapshot")
