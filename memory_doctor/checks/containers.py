"""Keeps what the doctor cannot see of a container, or from one, from raising an alarm."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Outcome, Skip, Step
from memory_doctor.path_map import is_unmapped

WORKSPACE_UNMAPPED = declare(
    "workspace.unmapped",
    "error",
    "The host runs in a container, and keeps this agent's memory in a folder that the doctor cannot find on "
    "this machine. Nothing of that memory was checked. It is a warning for an empty folder that may be the "
    "mount point of that one.",
    "Add the folder's mount to `agents.NAME.paths` in the settings. If it has no mount, give it one: the "
    "memory goes when the container is removed.",
    review="review_config",
)
NO_MATCH = declare(
    "workspace.no_match",
    "error",
    "An agent's `path` in the settings is a pattern, and no folder matches it.",
    "Correct the pattern, or mount the disk that holds the folders.",
    review="review_config",
)
_UNMAPPED = "it lies in a folder of the container that `paths` does not map"


def check_container(ctx: CheckContext) -> Iterator[Outcome]:
    """Say that the agent is seen through a map, and whether that reaches its memory."""
    agent = ctx.agent
    if agent.paths:
        yield Skip("the container's own files", "the host's paths are a container's, and were translated")
    if agent.is_unmapped:
        message = "This agent's memory lies in a folder of its container that is not mapped."
        yield Problem(WORKSPACE_UNMAPPED, message, agent.state_folder)


def check_mount_points(ctx: CheckContext, notes: Path) -> Iterator[Outcome]:
    """Report where the container has, or may have, another folder than the one that the doctor reads.

    It is for a host that fills its workspace at the first start, so that an empty one is suspect.
    """
    workspace, paths = ctx.agent.workspace, ctx.agent.paths
    is_listed = any(each.outside == str(workspace) for each in paths.mounts)
    if is_mounted_over(ctx, notes):
        message = "The container has another folder mounted here, whose notes were not checked."
        advice = "Mount the whole workspace as one folder, with the notes in it."
        yield Problem(WORKSPACE_UNMAPPED.advising(advice), message, notes)
    elif paths and not (is_listed or ctx.once_held_notes or ctx.disk.names_or_none(workspace)):
        message = "This folder is empty, as it would be if the container mounted another one there."
        yield Problem(WORKSPACE_UNMAPPED.as_severe("warn"), message, workspace)


def is_mounted_over(ctx: CheckContext, folder: Path) -> bool:
    """Whether the container sees another folder of this machine in the place of this one."""
    paths = ctx.agent.paths
    return bool(paths) and ctx.disk.real(paths.outside(folder)) != ctx.disk.real(folder)


def seen_from_outside(ctx: CheckContext, step: Step) -> Step:
    """The step of a container's agent, with no fault of an unseen path and no command for the wrong side."""
    if not ctx.agent.paths:
        return step
    outcomes = (_from_outside(ctx, each) if isinstance(each, Problem) else each for each in step.outcomes)
    return replace(step, outcomes=tuple(outcomes))


def _from_outside(ctx: CheckContext, problem: Problem) -> Outcome:
    if problem.path and is_unmapped(problem.path):
        return Skip(f"the path {Path(problem.path).name}", _UNMAPPED)
    if problem.fix and (problem.fix[0] == ctx.agent.kind or problem.fix == (PROGRAM, "setup")):
        advice = f"{problem.code.advice} In the host's container, run `{Command(problem.fix)}`."
        return replace(problem, code=problem.code.advising(advice), fix=None)
    return problem
