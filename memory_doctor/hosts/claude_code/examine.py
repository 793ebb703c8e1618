"""The order in which a Claude Code agent is examined."""

from dataclasses import replace

from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.memory import Memory
from memory_doctor.core.source import Source, other_notes, with_others
from memory_doctor.core.steps import Checking, Steps
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.definitions import examine_styles, examine_subagents
from memory_doctor.hosts.claude_code.instructions import examine_instructions
from memory_doctor.hosts.claude_code.memory_folder import examine_folder
from memory_doctor.hosts.claude_code.notes import examine_notes
from memory_doctor.hosts.claude_code.release import host_release
from memory_doctor.hosts.claude_code.settings_files import examine_hooks
from memory_doctor.hosts.claude_code.skills import examine_skills
from memory_doctor.hosts.claude_code.watch import examine_watch
from memory_doctor.notes.tree import Note


def examine(ctx: CheckContext) -> Facts:
    agent, steps = ctx.agent, Steps(ctx.disk)
    assert isinstance(agent, ClaudeAgent)
    layout = steps.run("paths", examine_folder, ctx) if agent.role in ("memory", "subagent") else None
    files, listed = list[Source](), list[Source]()
    if agent.role in ("memory", "settings"):
        files = steps.run("instruction files", examine_instructions, ctx, agent) or []
        listed = steps.run("skills", _examine_listed, ctx, agent) or []
    memory = None
    notes: list[Source] = []
    if layout and layout.memory:
        memory = _with_links(layout.memory, layout.index.note, agent)
        notes = steps.run("load", examine_notes, ctx, agent, memory, layout, files) or []
        notes += other_notes(memory.tree.notes, notes, "never", "not checked")
    if agent.role != "subagent":
        steps.run("hooks", examine_hooks, ctx, agent)
    watched = steps.add("watch", examine_watch(ctx, agent))
    return Facts(
        steps.done(),
        with_others(_in_order(files, notes), listed),
        memory,
        layout.roots if layout else (),
        {"host_release": host_release(ctx), "watched": watched},
    )


def _examine_listed(ctx: CheckContext, agent: ClaudeAgent) -> Checking[list[Source]]:
    styles = yield from examine_styles(ctx, agent)
    subagents = yield from examine_subagents(ctx, agent)
    return [*styles, *subagents, *(yield from examine_skills(ctx, agent))]


def _in_order(files: list[Source], notes: list[Source]) -> list[Source]:
    """Put the sources in the prompt's order, with instruction files before the index.

    A note that one of them imports is loaded in that place.
    """
    paths = {source.path for source in files}
    both = {source.path: source for source in notes if source.path in paths}
    imported = {source.path for source in files if source.fate == "loaded"} & both.keys()
    first = [
        source._replace(role=both[source.path].role, note=both[source.path].note, borrowed=False)
        if source.path in imported
        else source
        for source in files
        if source.path in imported or source.path not in both
    ]
    rest = [source for source in notes if source.path not in imported]
    index = [source for source in rest[:1] if source.role == "index"]
    ahead = [source for source in first if source.fate != "never"]
    return [*ahead, *index, *(source for source in first if source.fate == "never"), *rest[len(index) :]]


def _with_links(memory: Memory, index: Note | None, agent: ClaudeAgent) -> Memory:
    # In a custom folder, a link may be relative to any of the projects that share it.
    known = agent.project is not None and not agent.partition
    bases = (agent.project,) if agent.project else ()
    return replace(memory, index=index, link_bases=bases, link_bases_known=known)
