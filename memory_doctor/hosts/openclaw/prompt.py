"""The `load` step: the files that are meant for the prompt, in the order in which they use the budget."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.layouts import Layout, check_lowercase
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, NoScaffolding, Outcome, Skip
from memory_doctor.files.entry import Entry
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.bootstrap import budget_of, rejected, spend
from memory_doctor.hosts.openclaw.discovery import ClawAgent
from memory_doctor.hosts.openclaw.extra_files import ExtraFiles, examine_extra_files
from memory_doctor.hosts.openclaw.misplaced import misplaced_files
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.hosts.openclaw.withheld import injects_nothing, withheld_files
from memory_doctor.instructions.loader import load_instructions
from memory_doctor.instructions.rules import Lookup, Miss, Origin, Rules, Taken

_ONBOARDING = "The host would take this as proof that onboarding is over, and it is not."


def examine_prompt(
    ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None, layout: Layout
) -> Checking[list[Source]]:
    release, budget = agent.release, budget_of(agent.release, setup)
    named = {name: _prompt_file(ctx, release, name) for name in release.prompt_files}
    if release.guards_onboarding and _is_onboarding(named, layout):
        yield from (NoScaffolding(_ONBOARDING, root.path) for root in (layout.upper.place, layout.folder))
    memory = yield from _memory_files(ctx, agent, layout)
    extra = (yield from examine_extra_files(ctx, setup)) if setup else ExtraFiles([], [])
    entries = [*named.values(), *memory, *extra.added]
    withheld = _withheld(ctx, release, setup, entries)
    wanted = [entry for entry in entries if entry.path not in withheld]
    rules = Rules(
        refuses=lambda entry, origin: withheld.get(entry.path) if entry.is_file else None,
        rejects=lambda entry: None if entry.path in withheld else rejected(ctx, budget, entry),
        budget=_unmeasured if agent.install and setup is None else partial(spend, ctx, budget, wanted),
    )
    lookups = [
        Lookup([[entry.path]], Origin(role="index" if entry in memory else "instructions"))
        for entry in entries
        if entry.exists
    ]
    others = [*extra.passed_over, *misplaced_files(ctx, release, setup)]
    return (yield from load_instructions(ctx, rules, [*lookups, Lookup([], near_misses=lambda _: others)]))


def _prompt_file(ctx: CheckContext, release: Release, name: str) -> Entry:
    """A prompt file. On a disk that ignores case, the host also finds it as soul.md, say."""
    workspace = ctx.agent.workspace
    names = ctx.disk.names_or_none(workspace)
    is_exact = name in names or (name == "USER.md" and release.user_file_is_optional)
    if not is_exact and ctx.disk.look(workspace / name).exists:
        name = next((other for other in names if other.lower() == name.lower()), name)
    return ctx.disk.look_exactly(workspace, name)


def _withheld(
    ctx: CheckContext, release: Release, setup: AgentConfig | None, entries: list[Entry]
) -> dict[Path, Miss]:
    if setup and injects_nothing(setup):
        return {entry.path: Miss("switched off", "contextInjection is `never`") for entry in entries}
    reasons = withheld_files(ctx, release, setup)
    return {ctx.agent.workspace / name: Miss("switched off", why) for name, why in reasons.items()}


def _unmeasured(files: Sequence[Taken]) -> Iterator[Source | Outcome]:
    yield Skip("load", "the config, which holds the limits, cannot be used", blocked=True)
    for source, _ in files:
        if source.note:
            yield Source.of(
                source.note, source.role, "never", "not checked", "the doctor could not measure it"
            )


def _is_onboarding(files: dict[str, Entry], layout: Layout) -> bool:
    return (files["BOOTSTRAP.md"].exists and not layout.memory.has_notes) or not files["AGENTS.md"].exists


def _memory_files(ctx: CheckContext, agent: ClawAgent, layout: Layout) -> Checking[list[Entry]]:
    """Which of MEMORY.md and memory.md this release puts in the prompt."""
    upper, lower, rule = layout.upper.place.entry, layout.lower.place.entry, agent.release.lowercase_memory
    if rule != "ignored" and upper.is_missing and lower.is_missing:
        message = "There is neither a MEMORY.md nor a memory.md."
        yield Problem(checks.LOWERCASE_MEMORY_FILE_MISSING, message, lower.path)
    if rule == "loaded":
        return [upper] if ctx.disk.real(lower.path) == ctx.disk.real(upper.path) else [upper, lower]
    if rule == "fallback" and upper.is_missing:
        return [lower]
    yield from check_lowercase(ctx, layout.upper, layout.lower, layout.memory)
    return [upper]
