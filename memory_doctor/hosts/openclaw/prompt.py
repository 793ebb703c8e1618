"""The `load` step: finds the files that are meant for the prompt, and has them measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.layouts import Layout, MemoryFile, check_lowercase, read_memory_file
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.core.steps import Blocked, Checking, NoScaffolding, Unread
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.attempt import attempt
from memory_doctor.hosts.openclaw.bootstrap import budget_of, host_follows, measure_prompt
from memory_doctor.hosts.openclaw.discovery import ClawAgent
from memory_doctor.hosts.openclaw.extra_files import ExtraFiles, examine_extra_files
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.hosts.openclaw.strays import examine_strays
from memory_doctor.hosts.openclaw.withheld import injects_nothing, withheld_files
from memory_doctor.notes.tree import Note

_ONBOARDING = "The host would take this as proof that onboarding is over, and it is not."


@dataclass(frozen=True)
class Prompt:
    # In the order in which they use the budget, the missing ones too.
    files: Sequence[MemoryFile] = ()
    # Empty where the limits are not known.
    loads: Sequence[Load] = ()
    # By path: why the host leaves one of the files out by design.
    withheld: Mapping[Path, str] = field(default_factory=dict)
    # Files that look meant for the prompt and never load. A key in them is just as exposed.
    strays: Sequence[Source] = ()

    @property
    def notes(self) -> list[Note]:
        return [file.note for file in self.files if file.note]


def examine_prompt(
    ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None, layout: Layout
) -> Checking[Prompt]:
    release = agent.release
    named = {name: _read_prompt_file(ctx, release, name) for name in release.prompt_files}
    if release.guards_onboarding and _is_onboarding(named, layout.memory):
        yield from (NoScaffolding(_ONBOARDING, root.path) for root in (layout.upper.place, layout.folder))
    files = [*named.values(), *(yield from _loaded_memory_files(ctx, agent, layout))]
    extra = (yield from examine_extra_files(ctx, setup)) if setup else ExtraFiles([], [])
    files += extra.added
    withheld = _withheld(ctx, release, setup, files)
    wanted = [file for file in files if file.place.entry.path not in withheld]
    loads = yield from attempt(ctx, "load", _measure(ctx, agent, setup, wanted))
    prompt = Prompt(files, loads or (), withheld)
    reported = {source.path for source in extra.passed_over}
    strays = yield from examine_strays(ctx, release, setup, prompt.notes, reported)
    return replace(prompt, strays=[*strays, *extra.passed_over])


def _read_prompt_file(ctx: CheckContext, release: Release, name: str) -> MemoryFile:
    """Read a prompt file. On a disk that ignores case, the host also finds it as soul.md, say."""
    workspace = ctx.agent.workspace
    names = ctx.disk.names_or_none(workspace)
    is_exact = name in names or (name == "USER.md" and release.user_file_is_optional)
    if not is_exact and ctx.disk.look(workspace / name).exists:
        name = next((other for other in names if other.lower() == name.lower()), name)
    return read_memory_file(ctx, name, partial(host_follows, ctx, release))


def _withheld(
    ctx: CheckContext, release: Release, setup: AgentConfig | None, files: list[MemoryFile]
) -> dict[Path, str]:
    if setup and injects_nothing(setup):
        return {file.place.entry.path: "contextInjection is `never`" for file in files}
    return {ctx.agent.workspace / name: why for name, why in withheld_files(ctx, release, setup).items()}


def _measure(
    ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None, files: list[MemoryFile]
) -> Checking[list[Load]]:
    if agent.install and setup is None:
        raise Blocked("the config, which holds the limits, cannot be used")
    yield from (Unread(file.note.path) for file in files if file.note and not file.note.facts)
    return measure_prompt(ctx, budget_of(agent.release, setup), files)


def _is_onboarding(files: dict[str, MemoryFile], memory: Memory) -> bool:
    waiting = files["BOOTSTRAP.md"].place.entry.exists and not memory.has_notes
    return waiting or not files["AGENTS.md"].place.entry.exists


def _loaded_memory_files(ctx: CheckContext, agent: ClawAgent, layout: Layout) -> Checking[list[MemoryFile]]:
    """Which of MEMORY.md and memory.md this release puts in the prompt."""
    upper, lower, rule = layout.upper, layout.lower, agent.release.lowercase_memory
    if rule != "ignored" and upper.place.entry.is_missing and lower.place.entry.is_missing:
        message = "There is neither a MEMORY.md nor a memory.md."
        yield Problem(checks.LOWERCASE_MEMORY_FILE_MISSING, message, lower.place.path)
    if rule == "loaded":
        same = ctx.disk.real(lower.place.path) == ctx.disk.real(upper.place.path)
        return [upper] if same else [upper, lower]
    if rule == "fallback" and upper.place.entry.is_missing:
        return [lower]
    yield from check_lowercase(ctx, upper, lower, layout.memory)
    return [upper]
