"""The `load` step: finds the files that are meant for the prompt, and has them measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.content import CONFLICT_COPY
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load
from memory_doctor.examine.layouts import (
    Layout,
    MemoryFile,
    check_lowercase,
    files_beside,
    read_memory_file,
)
from memory_doctor.examine.steps import (
    Blocked,
    Checking,
    NoScaffolding,
    Unread,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.openclaw.attempt import attempt
from memory_doctor.hosts.openclaw.bootstrap import budget_of, host_follows, measure_prompt
from memory_doctor.hosts.openclaw.roster import ClawAgent
from memory_doctor.hosts.openclaw.setup import Setup
from memory_doctor.scan.notes import Note

_RETIRED = ("TOOLS.md", "HEARTBEAT.md")
_ONBOARDING = "The host would take this as proof that onboarding is over, and it is not."


@dataclass(frozen=True)
class Prompt:
    # In the host's order, the missing ones too.
    files: Sequence[MemoryFile] = ()
    # Empty where the limits are not known.
    loads: Sequence[Load] = ()
    # Retired files and conflict copies. The host does not load them, but a key in them is just as exposed.
    strays: Sequence[Note] = ()

    @property
    def notes(self) -> list[Note]:
        return [file.note for file in self.files if file.note]


def examine_prompt(visit: Visit, agent: ClawAgent, setup: Setup | None, layout: Layout) -> Checking[Prompt]:
    release = agent.release
    follows = partial(host_follows, visit, release)
    named = {name: read_memory_file(visit, name, follows) for name in release.prompt_files}
    strays = files_beside(
        visit, lambda name: name not in named and (name in _RETIRED or CONFLICT_COPY.search(name))
    )
    if release.guards_onboarding and _is_onboarding(named, layout.memory):
        yield from (NoScaffolding(_ONBOARDING, root.path) for root in (layout.upper.place, layout.folder))
    files = [*named.values(), *(yield from _loaded_memory_files(visit, agent, layout))]
    loads = yield from attempt(visit, "load", _measure(visit, agent, setup, files))
    return Prompt(files, loads or (), strays)


def _measure(
    visit: Visit, agent: ClawAgent, setup: Setup | None, files: list[MemoryFile]
) -> Checking[list[Load]]:
    if agent.install and setup is None:
        raise Blocked("the config, which holds the limits, cannot be used")
    yield from (Unread(file.note.path) for file in files if file.note and not file.note.facts)
    return measure_prompt(visit, budget_of(agent.release, setup), files)


def _is_onboarding(files: dict[str, MemoryFile], memory: Memory) -> bool:
    waiting = files["BOOTSTRAP.md"].place.entry.exists and not memory.has_notes
    return waiting or not files["AGENTS.md"].place.entry.exists


def _loaded_memory_files(visit: Visit, agent: ClawAgent, layout: Layout) -> Checking[list[MemoryFile]]:
    """Which of MEMORY.md and memory.md this release puts in the prompt."""
    upper, lower, rule = layout.upper, layout.lower, agent.release.lowercase_memory
    if rule != "ignored" and upper.place.entry.is_missing and lower.place.entry.is_missing:
        message = "There is neither a MEMORY.md nor a memory.md."
        yield Problem(checks.LOWERCASE_MEMORY_FILE_MISSING, message, lower.place.path)
    if rule == "loaded":
        same = visit.disk.real(lower.place.path) == visit.disk.real(upper.place.path)
        return [upper] if same else [upper, lower]
    if rule == "fallback" and upper.place.entry.is_missing:
        return [lower]
    yield from check_lowercase(visit, upper, lower)
    return [upper]
