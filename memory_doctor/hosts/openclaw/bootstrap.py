"""What the host puts in the prompt: its files in order, each within its own limit and a shared budget."""

from dataclasses import dataclass, replace
from typing import Any, TypeGuard

from memory_doctor.checks.layouts import MemoryFile
from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Load
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.cut import cut_of
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.notes.tree import note_text
from memory_doctor.offsets import JS_WHITESPACE, lines_between, utf16_length

_FILE_LIMIT = 20_000
_USER_FILE_LIMIT = 4_000
_SMALLEST_USEFUL_BUDGET = 64
_LARGEST_FILE_BYTES = 2 * 1024 * 1024
_MISSING_NOTE = len("[MISSING] Expected at: ")


@dataclass(frozen=True)
class Budget:
    release: Release
    per_file: int
    total: int
    assumed: bool


def budget_of(release: Release, setup: AgentConfig | None) -> Budget:
    def setting(name: str, default: int) -> int:
        own = setup.entry.get(name) if setup and release.has_limits_per_agent else None
        values = (own, setup.config.get("agents", "defaults", name) if setup else None)
        return next((int(value) for value in values if _is_limit(value)), default)

    per_file = setting("bootstrapMaxChars", _FILE_LIMIT)
    return Budget(release, per_file, setting("bootstrapTotalMaxChars", release.total_budget), setup is None)


def host_follows(ctx: CheckContext, release: Release, entry: Entry) -> bool:
    return _link_refusal(ctx, release, entry) is None


def _link_refusal(ctx: CheckContext, release: Release, entry: Entry) -> str | None:
    if not entry.is_link:
        return None
    if entry.target is None:
        return "it is a link that leads nowhere"
    if not is_within(ctx.disk.real(entry.path), ctx.disk.real(ctx.agent.workspace)):
        return "it is a link that leaves the workspace"
    return "it is a symbolic link" if release.refuses_linked_files else None


def measure_prompt(ctx: CheckContext, budget: Budget, files: list[MemoryFile]) -> list[Load]:
    """Measure how much of each file is loaded. Give them in the host's order, the missing ones too."""
    loads, remaining = [], budget.total
    for file in files:
        entry = file.place.entry
        unmeasured = _unmeasured(budget, entry, remaining)
        refusal = _refusal(ctx, budget.release, entry)
        if refusal:
            loads.append(replace(unmeasured, refusal=refusal))
        if not refusal and file.note and file.note.facts:
            text = note_text(ctx.disk, file.note).rstrip(JS_WHITESPACE)
            load, spent = _measured(budget.release, unmeasured, text, remaining)
            loads.append(load)
        else:
            is_extra = entry.path.parent != ctx.agent.workspace
            spent = 0 if is_extra else _placeholder_length(budget.release, entry)
        remaining = max(0, remaining - spent)
    return loads


def _is_limit(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 1 <= value < 2**53


def _unmeasured(budget: Budget, entry: Entry, remaining: int) -> Load:
    limits = [(budget.per_file, "bootstrapMaxChars")]
    if budget.release.caps_user_file and entry.path.name == "USER.md":
        limits.append((_USER_FILE_LIMIT, "the fixed limit for USER.md"))
    own = min(limit for limit, _ in limits)
    limits.append((remaining, f"what earlier files leave of bootstrapTotalMaxChars, {budget.total:,}"))
    limit, name = min(limits, key=lambda each: each[0])
    return Load(
        entry.path, "utf16", 0, limit, 0, name, budget.assumed, own_limit=own if limit < own else None
    )


def _refusal(ctx: CheckContext, release: Release, entry: Entry) -> str | None:
    if entry.path.name.lower() == "memory.md" and not entry.is_file:
        return None  # the path checks say what it is instead
    if refusal := _link_refusal(ctx, release, entry):
        return refusal
    if entry.target is None:
        return None
    if not entry.is_file:
        return "it is not a regular file"
    if entry.target.links > 1:
        return "it is a hard link"
    return "it is larger than 2 MiB" if entry.target.size > _LARGEST_FILE_BYTES else None


def _placeholder_length(release: Release, entry: Entry) -> int:
    """What the host spends of the budget on the line that names a file that it could not load."""
    optional = entry.path.name.lower() == "memory.md" or (
        release.user_file_is_optional and entry.path.name == "USER.md"
    )
    return 0 if optional and entry.is_missing else _MISSING_NOTE + utf16_length(str(entry.path))


def _measured(release: Release, load: Load, text: str, remaining: int) -> tuple[Load, int]:
    size = utf16_length(text)
    if remaining < _SMALLEST_USEFUL_BUDGET:
        lost = lines_between(text, 0, size) if size else None
        return replace(load, size=size, lost_lines=lost, lost_from=0 if size else None), remaining
    if size <= load.limit:
        return replace(load, size=size, loaded=size), size
    head, tail, spent = cut_of(release, load.path.name, size, load.limit)
    overflow = max(0, spent - remaining)
    loaded = head + (max(0, tail - overflow - 1) if overflow else tail)
    lost = lines_between(text, head, size if overflow else size - tail)
    return replace(load, size=size, loaded=loaded, lost_lines=lost, lost_from=head), spent
