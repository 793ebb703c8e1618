"""Diagnoses one agent: asks its host for the facts, runs the shared steps on them, and reports."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from memory_doctor.changes.compare import History, examine_history
from memory_doctor.changes.findings import LOSS_CODES
from memory_doctor.changes.gone import examine_gone, examine_moved_home, with_restoration
from memory_doctor.checks.apple_double import without_apple_doubles
from memory_doctor.checks.containers import NO_MATCH, check_container, seen_from_outside
from memory_doctor.checks.cost import check_repeats, check_weight
from memory_doctor.checks.coverage import check_reach, find_unchecked
from memory_doctor.checks.load import check_loads
from memory_doctor.checks.other_hosts import lenient_with_others
from memory_doctor.checks.privacy import check_privacy
from memory_doctor.checks.repository_settings import NAME, RepositorySettings, settings_of_project
from memory_doctor.checks.shared import examine_content, examine_evicted, examine_links
from memory_doctor.checks.stale.step import check_stale
from memory_doctor.checks.unfinished import check_unfinished
from memory_doctor.checks.workspace import ONCE_HELD_NOTES
from memory_doctor.core.agent import Agent, GoneAgent, MovedHome
from memory_doctor.core.baseline import path_named
from memory_doctor.core.clock import Clock
from memory_doctor.core.context import CheckContext, Options
from memory_doctor.core.facts import Facts
from memory_doctor.core.host import host_of
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import NoScaffolding, Outcome, Skip, Step, Steps, cause_of, failure
from memory_doctor.discovery.agents import Undiscovered, Unmatched
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import Fence
from memory_doctor.files.questions import real_path
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.results import Results
from memory_doctor.text import counted

_UNLISTED = ("content.unlisted", "load.no_index")


def diagnose(
    agent: Agent,
    options: Options | None = None,
    environment: Environment | None = None,
    previous: Diagnosis | None = None,
    *,
    prepare: Callable[[Disk], None] | None = None,
) -> Diagnosis:
    """Look at the disk now. With `previous`, only what has changed since is read again.

    Where there is no earlier diagnosis to start from, `prepare` gets the disk first.
    """
    options, environment = options or Options(), environment or Environment.current()
    earlier = previous.results.ctx if previous and previous.agent == agent else None
    disk = Disk(fence_of(agent, environment), earlier.disk if earlier else None)
    if prepare and not earlier:
        prepare(disk)
    ctx = _context(agent, environment, options, disk)
    if previous and earlier and _would_find_the_same(ctx, earlier):
        return previous
    diagnosis = Diagnosis(_examine(ctx))
    disk.finish()
    return diagnosis


def diagnose_on(disk: Disk, like: Diagnosis) -> Diagnosis:
    """Diagnose the same agent with the same options, as another disk shows it."""
    earlier = like.results.ctx
    return diagnose_with(disk, earlier.agent, earlier.options, earlier.environment)


def diagnose_with(disk: Disk, agent: Agent, options: Options, environment: Environment) -> Diagnosis:
    """Diagnose an agent as this disk shows it."""
    diagnosis = Diagnosis(_examine(_context(agent, environment, options, disk)))
    disk.finish()
    return diagnosis


def _context(agent: Agent, environment: Environment, options: Options, disk: Disk) -> CheckContext:
    return CheckContext(
        agent, environment.inside(agent.paths), options, disk, Clock(options.now), environment
    )


def _would_find_the_same(ctx: CheckContext, earlier: CheckContext) -> bool:
    return (
        ctx.options == earlier.options
        and ctx.environment == earlier.environment
        and ctx.clock.agrees_with(earlier.clock)
        and ctx.disk.fence.is_same_as(earlier.disk.fence)
        and ctx.disk.agrees_with(earlier.disk)
    )


def fence_of(agent: Agent, environment: Environment) -> Fence:
    """Say which files may be read on this agent's behalf."""
    former_homes = (real_path(folder) for folder, _ in agent.former_homes)
    return Fence(
        own=[
            *map(real_path, (*agent.roots, *agent.homes_in_use)),
            *(home for home in former_homes if home not in agent.live_workspaces),
        ],
        foreign=agent.live_workspaces,
        transcripts=agent.real_transcripts,
        sealed=map(real_path, environment.own_paths),
        bounds=agent.paths.real_folders(),
    )


def _examine(ctx: CheckContext) -> Results:
    steps = Steps(ctx.disk)
    steps.add("edits", check_unfinished(ctx))
    if isinstance(ctx.agent, GoneAgent):
        facts = examine_gone(ctx, ctx.agent)
        return Results(ctx, facts, (*facts.steps, *steps.done()))
    steps.add("container", check_container(ctx))
    facts = with_restoration(ctx, _ask_host(ctx))
    steps.add("load", check_loads(facts.loads))
    steps.add("content", examine_evicted(ctx, facts))
    if facts.memory or facts.files:
        steps.run("content", examine_content, ctx, facts)
    if facts.memory:
        steps.run("links", examine_links, ctx, facts, facts.memory)
    steps.add("stale", check_stale(ctx, facts))
    team = steps.add("project", settings_of_project(ctx))
    most = (team and team.values.max_tokens) or ctx.options.max_tokens
    steps.add(
        "cost", chain(check_weight(ctx, facts.prompt_files, most), check_repeats(ctx, facts.prompt_files))
    )
    steps.add("reach", check_reach(ctx, facts, (*facts.steps, *steps.done())))
    unchecked = steps.add("project", find_unchecked(ctx, facts)) or []
    history = _compare_with_snapshot(ctx, facts, steps)
    steps.add("privacy", check_privacy(ctx, (*facts.steps, *steps.done())))
    seen = (seen_from_outside(ctx, step) for step in (*facts.steps, *steps.done()))
    done = tuple(lenient_with_others(ctx.agent, step) for step in seen)
    results = Results(ctx, facts, done, history, unchecked)
    return _without_aftermath(_as_the_team_wants(results, team) if team and team.values.ignored else results)


def _without_aftermath(results: Results) -> Results:
    """Leave out the notes that an index does not list, while a warning tells of that index's accident."""
    ctx, losses = results.ctx, results.history.losses if results.history else {}
    indexes = {
        path_named(ctx.agent.workspace, name)
        for name, own in losses.items()
        if any(each.accident and each.loss.note.role == "index" for each in own)
    }
    if not indexes:
        return results
    told = {code.name for code in LOSS_CODES.values()} - ctx.options.ignore
    warnings = (each for each in results.problems if each.code.name in told and each.code.severity != "info")
    if not any(each.path in indexes for each in warnings):
        return results
    return replace(results, steps=tuple(map(_without_unlisted, results.steps)))


def _without_unlisted(step: Step) -> Step:
    """The step counts as cut short, so that a finding which is on record does not seem to have cleared."""
    kept = [each for each in step.outcomes if not (isinstance(each, Problem) and each.code.name in _UNLISTED)]
    waiting = Skip(
        step.name, "which notes the index lacks is told once its accident is answered", blocked=True
    )
    return step if len(kept) == len(step.outcomes) else replace(step, outcomes=(*kept, waiting))


def _as_the_team_wants(results: Results, team: RepositorySettings) -> Results:
    """Leave out what the repository's settings ignore, and say how much that is."""
    silenced = {id(each) for each in results.problems if team.silences(each)}
    steps = [
        replace(step, outcomes=tuple(each for each in step.outcomes if id(each) not in silenced))
        for step in results.steps
    ]
    if silenced:
        steps.append(
            Step("ignored", (Skip(counted(len(silenced), "finding"), f"ignored in {NAME}"),), listed=False)
        )
    return replace(
        results, steps=tuple(steps), unchecked=[each for each in results.unchecked if not team.covers(each)]
    )


def _ask_host(ctx: CheckContext) -> Facts:
    """The host's facts. If it fails outside any of its steps, that failure is all that is known."""
    agent = ctx.agent
    if isinstance(agent, Undiscovered):
        return _failed(f"{agent.kind} discovery", agent.cause)
    if isinstance(agent, Unmatched):
        problem = Problem(NO_MATCH, "No folder matches this agent's `path` in the settings.", agent.workspace)
        return Facts((Step("paths", (problem,)),))
    if agent.is_unmapped:
        return Facts((Step("paths", (Skip("paths", "the workspace is not mapped", blocked=True),)),))
    if isinstance(agent, MovedHome):
        return examine_moved_home(ctx, agent)
    try:
        return without_apple_doubles(host_of(agent.kind).examine(ctx))
    except Exception as error:
        ctx.disk.mark_uncacheable()
        return _failed(agent.kind, cause_of(error))


def _failed(name: str, cause: str) -> Facts:
    return Facts((Step(name, tuple(failure(name, cause))),))


def _compare_with_snapshot(ctx: CheckContext, facts: Facts, steps: Steps) -> History | None:
    steps.add("history", _protect_emptied(ctx, facts))
    baseline = ctx.options.baseline
    if ctx.options.repository:  # `check` reads no state, so no snapshot would change its answer
        return None
    if facts.memory or facts.files or (baseline and (baseline.notes or baseline.losses)):
        return steps.run("history", examine_history, ctx, facts)
    return None


def _protect_emptied(ctx: CheckContext, facts: Facts) -> Iterator[Outcome]:
    if not (facts.memory and facts.memory.has_notes) and ctx.once_held_notes:
        yield NoScaffolding(ONCE_HELD_NOTES)
