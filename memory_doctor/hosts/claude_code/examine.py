"""The order in which a Claude Code agent is examined."""

from dataclasses import replace

from memory_doctor.core.memory import Memory
from memory_doctor.core.source import Source, other_notes
from memory_doctor.examine.facts import Facts
from memory_doctor.examine.steps import (
    Steps,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.instructions import (
    examine_instructions,
)
from memory_doctor.hosts.claude_code.notes import examine_notes
from memory_doctor.hosts.claude_code.release import host_release
from memory_doctor.hosts.claude_code.settings_files import examine_hooks
from memory_doctor.hosts.claude_code.store import examine_folder
from memory_doctor.scan.notes import Note, NoteTree


def examine(visit: Visit) -> Facts:
    agent, steps = visit.agent, Steps(visit.disk)
    assert isinstance(agent, ClaudeAgent)
    layout = steps.run("paths", examine_folder, visit) if agent.role in ("memory", "subagent") else None
    memory, notes = None, []
    if layout and layout.memory:
        memory = _with_links(layout.memory, layout.index.note, agent)
        notes = steps.run("load", examine_notes, visit, agent, memory, layout) or []
        notes += other_notes(memory.tree.notes, notes, "never", "not checked")
    if agent.role != "subagent":
        steps.run("hooks", examine_hooks, visit, agent)
    files = []
    if agent.role in ("memory", "settings"):
        files = steps.run("instruction files", examine_instructions, visit, agent) or []
    known = {source.path for source in notes} if files else set()
    instructions = [Source.of(file, "instructions", "loaded") for file in files if file.path not in known]
    memory = memory or (Memory(NoteTree(), is_complete=False) if files else None)
    return Facts(
        steps.done(),
        [*instructions, *notes],
        memory,
        layout.roots if layout else (),
        {"host_release": host_release(visit)},
    )


def _with_links(memory: Memory, index: Note | None, agent: ClaudeAgent) -> Memory:
    # In a custom folder, a link may be relative to any of the projects that share it.
    known = agent.project is not None and not agent.partition
    bases = (agent.project,) if agent.project else ()
    return replace(memory, index=index, link_bases=bases, surroundings_known=known)
