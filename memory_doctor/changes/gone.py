"""An agent whose whole workspace is missing or emptied, or a home folder that has moved.

The last snapshot puts a workspace back.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memory_doctor import limits
from memory_doctor.changes.compare import require_store
from memory_doctor.changes.findings import Reporter
from memory_doctor.changes.git import GitView
from memory_doctor.changes.lines import utf8_of
from memory_doctor.changes.offers import to_create
from memory_doctor.checks.workspace import WORKSPACE_MISSING
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.agent import Agent, GoneAgent, MovedHome
from memory_doctor.core.baseline import Baseline, FileVersion, path_named
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Creation, Problem
from memory_doctor.core.steps import Outcome, Skip, Steps
from memory_doctor.secrets.detect import identity, reported_credentials
from memory_doctor.text import counted

AGENT_MISSING = declare(
    "history.agent_missing",
    "warn",
    "An agent whose notes a snapshot recorded is no longer found, and its folder is missing or emptied. "
    "It is info for a project that was deleted, and after 30 days. The notes can still be restored.",
    "If the folder is on a disk that is not mounted, mount it: restoring would put the notes on the disk "
    "underneath. Otherwise restore the notes, or accept that the agent has gone.",
    curable=lambda problem: any(not creation.blocked for creation in problem.creations),
)
HOME_MOVED = declare(
    "workspace.home_moved",
    "warn",
    "This home folder was moved or copied from another path. Memory that is filed under the old path no "
    "longer loads, and the doctor's history of those agents no longer protects them.",
    "Copy the notes to where they load, with their history.",
    curable=True,
)

_WARNING_SECONDS = 30 * 24 * 3600
MOUNT_FIRST = "If it is on a disk that is not mounted, mount that instead of restoring."
UNMOUNTED = (
    "The workspace was on a disk that is not mounted now. Mount it, or if it has gone for good, create the "
    "workspace's folder yourself and preview again."
)


def agent_missing(
    agent: Agent, files: int, restorable: int, creations: tuple[Creation, ...], *, is_settled: bool
) -> Problem:
    """Report an agent that has gone. `is_settled` says that this is old news, or was accepted."""
    message = (
        f"This agent has gone, with {counted(files, 'file')}, of which {restorable:,} can be restored. "
        "Its folder is missing or emptied."
    )
    settled = AGENT_MISSING.as_info().advising(f"Restore it if you want it back. {advice_to_forget(agent)}.")
    return Problem(settled if is_settled else AGENT_MISSING, message, agent.workspace, creations=creations)


def advice_to_forget(agent: Agent) -> str:
    """A sentence, without its end, with the command that forgets the agent."""
    command = Command.of(PROGRAM, "forget", *agent_option(agent.id), "--yes")
    return f"If you are done with it for good, erase all that the doctor keeps of it with `{command}`"


def examine_gone(ctx: CheckContext, agent: GoneAgent) -> Facts:
    """Stand in for the host of an agent that has gone."""
    steps = Steps(ctx.disk)
    steps.run("presence", _check_gone, ctx, agent)
    return Facts(steps.done())


def examine_moved_home(ctx: CheckContext, home: MovedHome) -> Facts:
    """Stand in for the hosts of all agents that a former home has left behind."""
    parts = [f"the notes of {counted(len(home.memories), 'project')} no longer load"] if home.memories else []
    if home.histories:
        parts.append(f"the history of {counted(len(home.histories), 'agent')} names the old path")
    message = f"This home folder has moved here, so {' and '.join(parts)}."
    steps = Steps(ctx.disk)
    steps.add("presence", [Problem(HOME_MOVED, message, home.workspace)])
    return Facts(steps.done())


def with_restoration(ctx: CheckContext, facts: Facts) -> Facts:
    """Let the finding about a missing workspace offer its kept notes, in place of a blank workspace."""
    baseline = ctx.options.baseline
    if baseline is None or not ctx.disk.look(ctx.agent.workspace).is_missing:
        return facts

    def restoring(outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Problem) or outcome.code.name != WORKSPACE_MISSING.name:
            return outcome
        creations = _restoration(ctx, baseline, _lost_files(ctx, baseline))
        message = f"{outcome.message} {MOUNT_FIRST}"
        return replace(outcome, message=message, creations=creations) if creations else outcome

    steps = (replace(step, outcomes=tuple(map(restoring, step.outcomes))) for step in facts.steps)
    return replace(facts, steps=tuple(steps))


def _check_gone(ctx: CheckContext, agent: GoneAgent) -> Iterator[Outcome]:
    baseline = ctx.options.baseline or Baseline({})
    yield from require_store(baseline)
    lost = _lost_files(ctx, baseline)
    if not any(note.is_in_workspace for note in lost):
        return
    creations = _restoration(ctx, baseline, lost)
    is_old = baseline.gone_since is not None and ctx.clock.has_passed(baseline.gone_since + _WARNING_SECONDS)
    restorable = sum(each.content is not None for each in creations)
    yield agent_missing(
        agent,
        len(lost),
        restorable,
        creations,
        is_settled=is_old or agent.accepted or _went_with_its_project(ctx),
    )
    yield from Reporter(agent, baseline, ctx.namer).kept_secrets(_secrets_left(ctx, baseline, lost))
    # What was found while the agent was there has not been cured by its going.
    yield Skip("history", "the agent has gone", blocked=True)


def _secrets_left(ctx: CheckContext, baseline: Baseline, lost: list[FileVersion]) -> set[str]:
    """The identities of the secrets in those of a gone agent's files that are still there."""
    names = {each.name for each in baseline.kept_secrets} - {note.name for note in lost}
    left = set()
    for note in (note for note in baseline.files() if note.name in names):
        with suppress(OSError):
            text = utf8_of(ctx.disk.read(_path_of(ctx, note), limit=limits.NOTE_BYTES, follow=True))
            left |= {identity(text, each) for each in reported_credentials(text)}
    return left


def _went_with_its_project(ctx: CheckContext) -> bool:
    project = ctx.agent.project_folder
    if project is None or not ctx.agent.workspace.is_relative_to(project):
        return False
    return project == ctx.agent.workspace or ctx.disk.look(project).is_missing


def _lost_files(ctx: CheckContext, baseline: Baseline) -> list[FileVersion]:
    """The recorded files that are not in their place, nor with another agent, nor were git's to remove."""
    git = GitView(ctx, baseline)
    gone = (
        note
        for note in baseline.files()
        if _is_own(ctx, note) and ctx.disk.look(_path_of(ctx, note)).is_missing
    )
    return [note for note in gone if not baseline.moved(note) and not git.took(note)]


def _is_own(ctx: CheckContext, note: FileVersion) -> bool:
    """Whether a file lay in the workspace or the host's folder. A deleted project is not brought back."""
    folder = ctx.agent.state_folder
    return note.is_in_workspace or (folder is not None and _path_of(ctx, note).is_relative_to(folder))


def _path_of(ctx: CheckContext, note: FileVersion) -> Path:
    return path_named(ctx.agent.workspace, note.name)


def _restoration(ctx: CheckContext, baseline: Baseline, files: list[FileVersion]) -> tuple[Creation, ...]:
    """A creation for each file that has a copy. The folders that they lack are proposed with them."""
    workspace, creations = ctx.agent.workspace, []
    is_away = ctx.disk.look(workspace).is_missing and _is_unmounted(ctx, baseline.mount)
    for note in files:
        target, copy, which = _path_of(ctx, note), baseline.copy(note.sha256), "the kept copy"
        if copy is None and (older := baseline.older_copy(note)):
            copy, which = baseline.copy(older.sha256), f"version {older.version}, the newest that has a copy"
        if copy:
            own = workspace if note.is_in_workspace else ctx.agent.state_folder or workspace
            area = next(each for each in (own, *own.parents) if not ctx.disk.look(each).is_missing)
            copy, description = to_create(baseline, copy, f"Create {target.name} again from {which}.")
            blocked, access = UNMOUNTED if is_away else None, baseline.last_access(note.name)
            creations.append(Creation(target, description, copy, area, blocked=blocked, access=access))
    return tuple(creations)


def _is_unmounted(ctx: CheckContext, mount: str | None) -> bool:
    if mount is None:
        return False
    point, above = ctx.disk.look(mount).target, ctx.disk.look(os.path.dirname(mount)).target
    return point is None or above is None or point.device == above.device
