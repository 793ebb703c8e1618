"""The `paths` step: reads the workspace, or says why it is not there."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.config import VARIABLE_UNSET
from memory_doctor.checks.containers import check_mount_points
from memory_doctor.checks.layouts import Layout, enter_workspace, examine_layout, layout_notes
from memory_doctor.checks.leftovers import examine_former_homes
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Blocked, Checking, NoScaffolding, Outcome
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.bootstrap import host_follows
from memory_doctor.hosts.openclaw.config import VARIABLE
from memory_doctor.hosts.openclaw.container import named_in
from memory_doctor.hosts.openclaw.discovery import MAIN, ClawAgent, entries_of
from memory_doctor.hosts.openclaw.index_file import index_held_notes
from memory_doctor.hosts.openclaw.qmd import qmd_held_notes


class Workspace(NamedTuple):
    # None where the workspace cannot be entered.
    layout: Layout | None
    # Whether it is absent only because the agent has never run.
    is_new: bool = False


def examine_workspace(ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None) -> Checking[Workspace]:
    place = yield from enter_workspace(ctx)
    layout, is_new = None, False
    if place.is_readable_directory:
        yield from check_mount_points(ctx, agent.workspace / "memory")
        layout = yield from examine_layout(ctx, partial(host_follows, ctx, agent.release))
        if agent.install is None and _is_memory_alone(ctx):
            layout = replace(layout, memory=replace(layout.memory, link_bases_known=False))
    elif place.entry.is_missing:
        is_new = yield from _explain_absence(ctx, agent, setup)
    if agent.install and setup is None:
        yield NoScaffolding("The config cannot be used, so this may not be the agent's workspace.")
    if layout and not layout.memory.has_notes and _once_held_notes(ctx, setup):
        yield NoScaffolding(checks.ONCE_HELD_NOTES)
    if setup and (layout or (place.entry.is_missing and not VARIABLE.search(str(agent.workspace)))):
        notes = layout.memory.tree.notes if layout else []
        outcomes = examine_former_homes(ctx, notes, partial(layout_notes, ctx.disk))
        yield from map(partial(_as_mains, setup), outcomes) if _has_ousted_main(setup) else outcomes
    return Workspace(layout, is_new)


def _has_ousted_main(setup: AgentConfig) -> bool:
    """Whether the agent is the default only because the list that names it lacks `main`."""
    is_by_chance = setup.agent.is_default and setup.entry.get("default") is not True
    return is_by_chance and "workspace" in setup.entry and MAIN not in entries_of(setup.config)


def _as_mains(setup: AgentConfig, outcome: Outcome) -> Outcome:
    """Report the notes in the default folder as `main`'s. They are not for this agent, so none is copied."""
    if not isinstance(outcome, Problem):
        return outcome
    setting = '{"id": "main", "default": true} first in agents.list'
    setting = (
        '"main": {"default": true} in agents.entries' if setup.config.get("agents", "entries") else setting
    )
    advice = f"Put {setting}. If this agent is meant to take its place, point its workspace at that folder."
    message = (
        "The config's list of agents lacks main, whose notes no longer load. This agent gets its messages."
    )
    return Problem(outcome.code.without_cure(advice), message, outcome.path)


def _is_memory_alone(ctx: CheckContext) -> bool:
    """Whether this is a copy of just the notes, which lacks the files that their links point to."""
    return "AGENTS.md" not in ctx.disk.names_or_none(ctx.agent.workspace)


def _explain_absence(ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None) -> Checking[bool]:
    """Report why the workspace is missing. Returns whether the agent has merely never run."""
    if agent.install and setup is None:
        raise Blocked("the config, which says where the workspace is, cannot be used")
    held_notes = _once_held_notes(ctx, setup)
    if agent.install and (variable := VARIABLE.search(str(agent.workspace))):
        message = f"The workspace's path needs the variable {variable[2]}, which the doctor does not have."
        yield Problem(VARIABLE_UNSET, message, agent.install.config)
        return False
    if agent.configured or held_notes:
        yield _with_former_path(ctx, agent, checks.missing_workspace(agent.workspace, held_notes))
        return False
    yield checks.not_started(agent.workspace)
    return True


def _with_former_path(ctx: CheckContext, agent: ClawAgent, missing: Problem) -> Problem:
    """Say so where the missing workspace is in the state folder, which the config names by another path."""
    install = agent.install
    if install is None or install.paths or not (named := named_in(str(agent.workspace), install.product)):
        return missing
    if named.state.parent == install.home or not ctx.disk.look(install.state / named.rest).is_directory:
        return missing
    advice = (
        "If the host runs on this machine, correct the home folder in its config's paths. If it runs in a "
        "container, give the mounts in `agents.NAME.paths` in the doctor's settings."
    )
    message = f"{missing.message} The config names it under another home, and the state folder has one."
    return replace(missing, code=missing.code.advising(advice), message=message, creations=())


def _once_held_notes(ctx: CheckContext, setup: AgentConfig | None) -> bool:
    """Whether a snapshot or one of the host's indexes has recorded any note."""
    if ctx.once_held_notes or setup is None:
        return ctx.once_held_notes
    return index_held_notes(ctx, setup) or qmd_held_notes(ctx, setup)
