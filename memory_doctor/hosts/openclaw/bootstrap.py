"""What the host puts in the prompt: its files in order, each within its own limit and a shared budget.

All lengths are in UTF-16 units.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeGuard

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Load, Source
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.instructions.rules import Taken
from memory_doctor.notes.tree import note_text
from memory_doctor.offsets import JS_WHITESPACE, lines_between, utf16_length

_FILE_LIMIT = 20_000
_USER_FILE_LIMIT = 4_000
_SMALLEST_USEFUL_BUDGET = 64
_SMALLEST_KEPT = 16
_LARGEST_FILE_BYTES = 2 * 1024 * 1024
_MISSING_NOTE = len("[MISSING] Expected at: ")
# The lengths of the host's note on a file that it refuses.
_LINK_NOTE, _HARD_LINK_NOTE, _SIZE_NOTE = 48, 41, 40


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


def rejected(ctx: CheckContext, budget: Budget, entry: Entry) -> Load | None:
    refusal = _refusal(ctx, budget.release, entry)
    return replace(_unmeasured(budget, entry, budget.total), refusal=refusal) if refusal else None


def spend(
    ctx: CheckContext, budget: Budget, wanted: Sequence[Entry], files: Sequence[Taken]
) -> Iterator[Source]:
    """Measure how much of each file is loaded. `wanted` is in the host's order, the missing ones too."""
    sources, remaining = {source.path: source for source, _ in files}, budget.total
    for entry in wanted:
        source = sources.get(str(entry.path))
        if source and source.note and source.fate == "loaded":
            text = note_text(ctx.disk, source.note).rstrip(JS_WHITESPACE)
            load, spent = _measured(budget.release, _unmeasured(budget, entry, remaining), text, remaining)
            source = Source.measured(load, source.role, source.note)
        else:
            is_extra = entry.path.parent != ctx.agent.workspace
            spent = 0 if is_extra else _placeholder_length(budget.release, entry)
        remaining = max(0, remaining - spent)
        if source:
            yield source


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
    if release.explains_refusals and entry.is_link:
        return _LINK_NOTE
    if release.explains_refusals and entry.target and entry.target.links > 1 and entry.is_file:
        return _HARD_LINK_NOTE
    if release.explains_refusals and entry.target and entry.target.size > _LARGEST_FILE_BYTES:
        return _SIZE_NOTE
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
    head, tail, spent = _cut_of(release, load.path.name, size, load.limit)
    overflow = max(0, spent - remaining)
    loaded = head + (max(0, tail - overflow - 1) if overflow else tail)
    lost = lines_between(text, head, size if overflow else size - tail)
    return replace(load, size=size, loaded=loaded, lost_lines=lost, lost_from=head), spent


class Cut(NamedTuple):
    """How much is kept of a file's head and tail.

    `spent` is what the file takes of the shared budget, with the host's note about the cut.
    """

    head: int
    tail: int
    spent: int


def _cut_of(release: Release, name: str, size: int, limit: int) -> Cut:
    if not release.cut_fits_limit:
        head, tail = int(limit * 0.7), int(limit * 0.2)
        return Cut(head, tail, head + tail + _long_note(name, head, tail, size))
    if name == "AGENTS.md":
        # The host also lifts lines that sound like rules out of the middle, into 35% of the limit.
        return Cut(int(limit * 0.45), int(limit * 0.15), limit)
    return _fitted_cut(name, size, limit)


def _fitted_cut(name: str, size: int, limit: int) -> Cut:
    """Cut a file so that it fits its limit together with the host's note about the cut.

    The note states how much was kept, which depends on the note's own length, so this settles on both.
    """
    roomy = limit - _long_note(name, 0, 0, size) >= _SMALLEST_KEPT

    def note(head: int, tail: int) -> int:
        return _long_note(name, head, tail, size) if roomy else len(f"[…truncated {head}+{tail}/{size}]")

    head = tail = 0
    for _ in range(3):
        room = max(0, limit - note(head, tail))
        head, tail = int(room * 0.75), int(room * 0.25)
    tail = max(0, min(tail, limit - head - note(head, tail)))
    return Cut(head, tail, min(limit, head + tail + note(head, tail)))


def _long_note(name: str, head: int, tail: int, size: int) -> int:
    """The length of the host's two-line note: fixed words, the name twice, and three numbers."""
    return 78 + 2 * len(name) + len(f"{head}{tail}{size}")
