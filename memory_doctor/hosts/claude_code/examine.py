"""The order in which a Claude Code agent is examined."""

from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.config import config_problem
from memory_doctor.checks.load import DISABLED
from memory_doctor.core.code import declare
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.examine.layouts import MemoryFile, examine_flat_layout, read_memory_file, report_shadowed
from memory_doctor.examine.stranded import report_stranded
from memory_doctor.hosts.claude_code import topics
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.hooks import HookFile
from memory_doctor.hosts.claude_code.index_load import measure_index
from memory_doctor.hosts.claude_code.instructions import project_instructions, read_instructions, rule_files
from memory_doctor.hosts.claude_code.new_index import no_index
from memory_doctor.hosts.claude_code.settings import effective, read_settings, user_settings
from memory_doctor.scan.documents import Malformed
from memory_doctor.scan.notes import NoteTree, note_text, walk_notes

PROJECT_GONE = declare(
    "load.project_gone",
    "info",
    "This memory belongs to a project folder that no longer exists. If the project moved, Claude Code has "
    "started a new, empty memory for its new path.",
    "If the project moved, copy these notes into the new project's memory folder.",
)

_OFF_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def examine(exam: Examination) -> None:
    agent = exam.agent
    assert isinstance(agent, ClaudeAgent)
    if agent.role in ("memory", "subagent"):
        with exam.step("paths"):
            _examine_memory(exam, agent)
    if agent.role == "subagent":
        return
    with exam.step("hooks"):
        _examine_hooks(exam, agent)
    if agent.role != "plugin":
        with exam.step("instruction files"):
            _examine_instructions(exam, agent)


def _examine_memory(exam: Examination, agent: ClaudeAgent) -> None:
    disk = exam.disk
    index = examine_flat_layout(exam)
    notes = exam.memory.tree.notes if exam.memory else []
    if report_stranded(exam, notes, lambda folder: walk_notes(disk, folder, folder).notes):
        exam.withdraw(checks.NOT_STARTED, checks.NO_NOTES)
    if exam.memory is None:
        return
    memory = exam.memory
    memory.index = index.note
    memory.link_bases = (agent.project,) if agent.project else ()
    # In a custom folder, a link may be relative to any of the projects that share it.
    memory.surroundings_known = agent.project is not None and not agent.partition
    with exam.step("load"):
        _examine_index(exam, memory, index)
        exam.report(_check_switch(exam, agent) if memory.has_notes else ())
        if agent.project_gone and memory.has_notes:
            exam.report(
                [Problem(PROJECT_GONE, "This memory's project folder no longer exists.", agent.workspace)]
            )


def _examine_index(exam: Examination, memory: Memory, index: MemoryFile) -> None:
    disk, notes, note = exam.disk, memory.tree.notes, index.note
    text = note_text(disk, note) if note and note.facts else None
    if text is not None:
        exam.loads.append(
            disk.reuse(measure_index, text, lambda: measure_index(index.place.path, text or ""))
        )
    lower = read_memory_file(exam, "memory.md")
    report_shadowed(exam, index, lower)
    is_blank = index.place.entry.is_missing or bool(note and not note.is_filled)

    def check_topics() -> list[Problem]:
        found = topics.topic_files(notes)
        listed = topics.check_listed(memory, found, text) if text and not is_blank else ()
        return [*topics.check_front_matter(found), *listed]

    exam.report(disk.reuse(topics.check_listed, (memory.link_graph, text, is_blank), check_topics))
    if is_blank and not (lower.note and lower.note.is_filled) and (found := topics.topic_files(notes)):
        exam.withdraw(checks.MEMORY_FILE_MISSING)
        exam.report([no_index(index.place.path, found, exists=index.place.entry.exists)])
    if index.place.entry.is_link and index.place.entry.is_file and note is None:
        raise Skipped("MEMORY.md links to a file that is not this agent's to read")


def _check_switch(exam: Examination, agent: ClaudeAgent) -> Iterator[Problem]:
    if agent.state_folder is None:
        return
    variable, source = effective(exam.disk, agent.settings_files, "env", _OFF_SWITCH)
    switch = str(exam.environment.variables.get(_OFF_SWITCH, "") if variable is None else variable).lower()
    enabled, file = effective(exam.disk, agent.settings_files, "autoMemoryEnabled")
    if switch in ("1", "true", "yes", "on"):
        yield Problem(DISABLED, f"{_OFF_SWITCH} is set, so these notes are not loaded.", source)
    elif enabled is False and switch not in ("0", "false", "no", "off"):
        yield Problem(DISABLED, "autoMemoryEnabled is false, so these notes are not loaded.", file)
    for path in agent.settings_files:
        denied, _ = effective(exam.disk, [path], "permissions", "deny")
        if isinstance(denied, list) and "Write" in denied:
            yield Problem(
                DISABLED, "permissions.deny holds Write, so no note can be saved.", path, key="write"
            )


def _examine_hooks(exam: Examination, agent: ClaudeAgent) -> None:
    variables = {"HOME": str(exam.environment.home)}
    if agent.role == "plugin":
        variables["CLAUDE_PLUGIN_ROOT"] = str(agent.workspace)
    if agent.project:
        variables["CLAUDE_PROJECT_DIR"] = str(agent.project)
    switched_off = effective(exam.disk, agent.settings_files, "disableAllHooks")[0] is True
    for path in _own_settings(agent):
        try:
            document = read_settings(exam.disk, path)
        except (Malformed, OSError) as error:
            exam.report([config_problem(path, error)])
            exam.skip(f"hooks in {path.name}", "the file cannot be used")
        else:
            if not switched_off:
                HookFile(exam, path, variables).check(document, is_plugin=agent.role == "plugin")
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


def _examine_instructions(exam: Examination, agent: ClaudeAgent) -> None:
    config = agent.state_folder
    users = [config / "CLAUDE.md", *rule_files(exam, config)] if config else []
    if config and agent.role == "settings":
        paths = users
    else:
        paths = [path for path in project_instructions(exam, _need_project(agent)) if path not in users]
    files = read_instructions(exam, paths)
    if exam.memory is None and files:
        exam.memory = Memory(NoteTree(), is_complete=False)
    if exam.memory:
        known = {note.path for note in exam.memory.tree.notes} if files else set()
        exam.memory.prompt_files = [file for file in files if file.path not in known]


def _need_project(agent: ClaudeAgent) -> Path:
    if agent.project is None or not agent.live:
        raise Skipped("the project's folder is not known")
    return agent.project
