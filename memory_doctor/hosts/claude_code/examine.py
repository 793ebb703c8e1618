"""The order in which a Claude Code agent is examined."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.config import config_problem
from memory_doctor.checks.load import DISABLED
from memory_doctor.core.code import declare
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source, other_notes
from memory_doctor.examine import layouts
from memory_doctor.examine.facts import Facts
from memory_doctor.examine.steps import (
    Checking,
    Outcome,
    Skip,
    Skipped,
    Steps,
    Unread,
)
from memory_doctor.examine.stranded import examine_former_homes
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code import topics
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.hooks import HookFile
from memory_doctor.hosts.claude_code.index_load import measure_index
from memory_doctor.hosts.claude_code.instructions import project_instructions, read_instructions, rule_files
from memory_doctor.hosts.claude_code.new_index import no_index
from memory_doctor.hosts.claude_code.settings import effective, read_settings, user_settings
from memory_doctor.scan.documents import Malformed
from memory_doctor.scan.notes import Note, NoteTree, note_text, walk_notes

PROJECT_GONE = declare(
    "load.project_gone",
    "info",
    "This memory belongs to a project folder that no longer exists. If the project moved, Claude Code has "
    "started a new, empty memory for its new path.",
    "If the project moved, copy these notes into the new project's memory folder.",
)

_OFF_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def examine(visit: Visit) -> Facts:
    agent, steps = visit.agent, Steps(visit.disk)
    assert isinstance(agent, ClaudeAgent)
    layout = steps.run("paths", _examine_folder, visit) if agent.role in ("memory", "subagent") else None
    memory, notes = None, []
    if layout and layout.memory:
        memory = _with_links(layout.memory, layout.index.note, agent)
        notes = steps.run("load", _examine_notes, visit, agent, memory, layout) or []
        notes += other_notes(memory.tree.notes, notes, "never", "not checked")
    if agent.role != "subagent":
        steps.run("hooks", _examine_hooks, visit, agent)
    files = []
    if agent.role in ("memory", "settings"):
        files = steps.run("instruction files", _examine_instructions, visit, agent) or []
    known = {source.path for source in notes} if files else set()
    instructions = [Source.of(file, "instructions", "loaded") for file in files if file.path not in known]
    memory = memory or (Memory(NoteTree(), is_complete=False) if files else None)
    return Facts(steps.done(), [*instructions, *notes], memory, layout.roots if layout else ())


def _examine_folder(visit: Visit) -> Checking[layouts.FlatLayout]:
    layout = yield from layouts.examine_flat_layout(visit)
    notes = layout.memory.tree.notes if layout.memory else []
    is_stranded = yield from examine_former_homes(
        visit, notes, lambda folder: walk_notes(visit.disk, folder, folder).notes
    )
    if not is_stranded:
        yield from layouts.check_started(visit, layout)
    return layout


def _with_links(memory: Memory, index: Note | None, agent: ClaudeAgent) -> Memory:
    # In a custom folder, a link may be relative to any of the projects that share it.
    known = agent.project is not None and not agent.partition
    bases = (agent.project,) if agent.project else ()
    return replace(memory, index=index, link_bases=bases, surroundings_known=known)


def _examine_notes(
    visit: Visit, agent: ClaudeAgent, memory: Memory, layout: layouts.FlatLayout
) -> Checking[list[Source]]:
    """Check the index and the topic files, and return the fate of each."""
    disk, (place, note) = visit.disk, layout.index
    text = note_text(disk, note) if note and note.facts else None
    yield from _check_index_exists(visit, memory, layout)
    reached = yield from _check_topics(visit, memory, text if note and note.is_filled else None)
    yield from _check_switch(visit, agent) if memory.has_notes else ()
    if agent.project_gone and memory.has_notes:
        yield Problem(PROJECT_GONE, "This memory's project folder no longer exists.", agent.workspace)
    if place.entry.is_link and place.entry.is_file and note is None:
        yield Skip("load", "MEMORY.md links to a file that is not this agent's to read", blocked=True)
    if place.entry.exists and text is None:
        yield Unread(place.path, blinds_step=True)  # without the index, no note's fate is known
        return []
    sources = []
    if text is not None:
        load = disk.reuse(measure_index, text, lambda: measure_index(place.path, text))
        sources.append(Source.measured(load, "index", note))
    listed = [each for each in memory.tree.notes if each.name in reached]
    sources += other_notes(listed, sources, "on_demand", "listed")
    return sources + other_notes(memory.tree.notes, sources, "never", "unlisted")


def _check_index_exists(visit: Visit, memory: Memory, layout: layouts.FlatLayout) -> Iterator[Problem]:
    """Report a missing or blank MEMORY.md, by its cause where there is one."""
    (place, note), lower = layout.index, layouts.read_memory_file(visit, "memory.md")
    yield from layouts.check_lowercase(visit, layout.index, lower)
    is_blank = place.entry.is_missing or bool(note and not note.is_filled)
    found = topics.topic_files(memory.tree.notes) if is_blank else []
    if found and not (lower.note and lower.note.is_filled):
        yield no_index(place.path, found, exists=place.entry.exists)
    else:
        yield from layouts.check_index_exists(layout)


def _check_topics(visit: Visit, memory: Memory, index_text: str | None) -> Checking[set[str]]:
    """Check the topic files, and return the names of the notes that the index leads to."""

    def check() -> tuple[list[Problem], set[str]]:
        found = topics.topic_files(memory.tree.notes)
        reached = topics.reachable(memory, index_text) if index_text else set()
        unlisted = topics.check_listed(found, reached) if index_text else ()
        return [*topics.check_front_matter(found), *unlisted], reached

    problems, reached = visit.disk.reuse(_check_topics, (memory.link_graph, index_text), check)
    yield from problems
    return reached


def _check_switch(visit: Visit, agent: ClaudeAgent) -> Iterator[Problem]:
    if agent.state_folder is None:
        return
    variable, source = effective(visit.disk, agent.settings_files, "env", _OFF_SWITCH)
    switch = str(visit.environment.variables.get(_OFF_SWITCH, "") if variable is None else variable).lower()
    enabled, file = effective(visit.disk, agent.settings_files, "autoMemoryEnabled")
    if switch in ("1", "true", "yes", "on"):
        yield Problem(DISABLED, f"{_OFF_SWITCH} is set, so these notes are not loaded.", source)
    elif enabled is False and switch not in ("0", "false", "no", "off"):
        yield Problem(DISABLED, "autoMemoryEnabled is false, so these notes are not loaded.", file)
    for path in agent.settings_files:
        denied, _ = effective(visit.disk, [path], "permissions", "deny")
        if isinstance(denied, list) and "Write" in denied:
            yield Problem(
                DISABLED, "permissions.deny holds Write, so no note can be saved.", path, key="write"
            )


def _examine_hooks(visit: Visit, agent: ClaudeAgent) -> Iterator[Outcome]:
    variables = {"HOME": str(visit.environment.home)}
    if agent.role == "plugin":
        variables["CLAUDE_PLUGIN_ROOT"] = str(agent.workspace)
    if agent.project:
        variables["CLAUDE_PROJECT_DIR"] = str(agent.project)
    switched_off = effective(visit.disk, agent.settings_files, "disableAllHooks")[0] is True
    for path in _own_settings(agent):
        try:
            document = read_settings(visit.disk, path)
        except (Malformed, OSError) as error:
            yield config_problem(path, error)
            yield Unread(path)
            yield Skip(f"hooks in {path.name}", "the file cannot be used")
        else:
            if not switched_off:
                yield from HookFile(visit, path, variables).check(document, is_plugin=agent.role == "plugin")
    if switched_off:
        raise Skipped("disableAllHooks is set")


def _own_settings(agent: ClaudeAgent) -> list[Path]:
    """The user's file is reported once, by the agent that stands for it."""
    if agent.role == "plugin":
        return [agent.workspace / "hooks" / "hooks.json"]
    user = user_settings(agent.state_folder) if agent.state_folder else None
    if user and agent.role == "settings":
        return [user]
    _need_project(agent)
    return [path for path in agent.settings_files if path != user]


def _examine_instructions(visit: Visit, agent: ClaudeAgent) -> Checking[list[Note]]:
    config = agent.state_folder
    users = [config / "CLAUDE.md", *rule_files(visit, config)] if config else []
    if config and agent.role == "settings":
        paths = users
    else:
        paths = [path for path in project_instructions(visit, _need_project(agent)) if path not in users]
    return (yield from read_instructions(visit, paths))


def _need_project(agent: ClaudeAgent) -> Path:
    if agent.project is None or not agent.live:
        raise Skipped("the project's folder is not known")
    return agent.project
