"""The inventory and the validation of a finished examination."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from memory_doctor import limits
from memory_doctor.changes.compare import History
from memory_doctor.checks.cost import tokens_at_the_start
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.redaction import PathNamer, shown, shown_setting
from memory_doctor.core.source import Load, Source
from memory_doctor.models.inventory import (
    Inventory,
    LoadEntry,
    NoteTotals,
    PendingChanges,
    SkillEntry,
    SourceEntry,
    UnrecordedChange,
)
from memory_doctor.models.validation import Checked, Finding, Summary, Validation
from memory_doctor.report.findings import Identified
from memory_doctor.results import Results

# Most agents have the same rows, and a report on thousands holds them all.
_checked = lru_cache(maxsize=256)(Checked)


def inventory_of(results: Results) -> Inventory:
    ctx, facts = results.ctx, results.facts
    agent = ctx.agent
    workspace = {
        "path": ctx.namer.name(agent.workspace),
        "exists": ctx.disk.look(agent.workspace).target is not None,
        "memory_roots": facts.roots,
    }
    files = [each for each in facts.prompt_files if not is_only_a_skill(each)]
    unreached = [each for each in facts.sources if each.role == "note" and each.fate == "never"]
    listed = [*files, *unreached[: limits.UNREACHED_NOTES_LISTED]]
    shared = {
        "agent_id": agent.id,
        "kind": agent.kind,
        "workspace": workspace,
        "notes": _totals(facts.memory) if facts.memory else None,
        "load": [_load_entry(load, ctx.namer) for load in facts.loads] or None,
        "name": agent.name or agent.id,
        "sources": [source_entry(source, ctx) for source in listed] or None,
        "tokens": sum(tokens_at_the_start(ctx.disk, each) for each in facts.prompt_files)
        if facts.sources
        else None,
        "skills": [_skill_entry(each, ctx) for each in facts.prompt_files if each.is_skill] or None,
        "not_checked": list(map(ctx.namer.name, results.unchecked)) or None,
        "on_demand_notes": len(facts.sources) - len(facts.prompt_files) - len(unreached) or None,
        "omitted_sources": len(files) + len(unreached) - len(listed) or None,
        "changes": _pending_changes(results.history, ctx.namer) if results.history else None,
    }
    # A field that a host has misspelt must fail, and not be dropped.
    return Inventory.model_validate({**shared, **facts.sections}, extra="forbid")


def is_only_a_skill(source: Source) -> bool:
    """Whether a source is listed among the skills, and not among the other files."""
    return source.is_skill and source.fate not in ("loaded", "cut")


def source_entry(source: Source, ctx: CheckContext) -> SourceEntry:
    """A source as a payload. One that the host holds to no limit is measured in bytes."""
    load, note = source.load, source.note
    measure: dict[str, Any] = {"unit": "bytes", "size": note.stat.size} if note else {}
    if load and not load.refusal:
        measure = _measure(load)
    return SourceEntry(
        path=ctx.namer.name(source.path),
        tokens=tokens_at_the_start(ctx.disk, source) or None,
        role=source.role,
        fate=source.fate,
        reason=source.reason,
        detail=source.detail and shown(source.detail),
        blocked_lines=list(source.blocked) or None,
        borrowed=source.borrowed or None,
        **measure,
    )


def _skill_entry(source: Source, ctx: CheckContext) -> SkillEntry:
    assert source.listing
    return SkillEntry(
        name=shown_setting(source.listing.name),
        path=ctx.namer.name(source.path),
        fate=source.listing.fate,
        reason=source.detail and shown(source.detail),
        borrowed=source.borrowed or None,
        tokens=tokens_at_the_start(ctx.disk, source) or None,
    )


def _pending_changes(history: History, namer: PathNamer) -> PendingChanges:
    listed = sorted(history.unrecorded, key=lambda each: (each.accident is None, each.path))
    unrecorded = [
        UnrecordedChange(**each._replace(path=namer.name(each.path))._asdict())
        for each in listed[: limits.UNRECORDED_CHANGES_LISTED]
    ]
    return PendingChanges(
        unreviewed=len(history.to_review),
        accidents=sum(any(each.accident for each in losses) for losses in history.losses.values()),
        unrecorded=unrecorded or None,
        omitted=len(listed) - len(unrecorded) or None,
    )


def _totals(memory: Memory) -> NoteTotals:
    sizes = [note.stat.size for note in memory.tree.notes if note.is_filled]
    return NoteTotals(count=len(sizes), bytes=sum(sizes))


def _load_entry(load: Load, namer: PathNamer) -> LoadEntry:
    return LoadEntry(path=namer.name(load.path), refused=bool(load.refusal) or None, **_measure(load))


def _measure(load: Load) -> dict[str, Any]:
    names = ("unit", "size", "limit", "loaded", "lost_lines", "lost_from")
    return {name: getattr(load, name) for name in names} | {"assumed": load.assumed or None}


def validation_of(
    results: Results,
    summary: Summary,
    identified: Sequence[Identified],
    word: Callable[[Identified], Finding],
) -> Validation:
    """List the first few findings of each code. Dismissed ones give way, so they crowd out no new one."""
    counts: Counter[str] = Counter()
    listed = set()
    for each in sorted(identified, key=lambda each: each.dismissed):
        counts[each.problem.code.name] += 1
        if counts[each.problem.code.name] <= limits.FINDINGS_PER_CODE:
            listed.add(each.id)
    ignored = [
        Checked(name=code, status="skipped", reason="ignored in the settings")
        for code in sorted(results.ctx.options.ignore)
    ]
    return Validation(
        agent_id=results.ctx.agent.id,
        ok=not summary.errors,
        summary=summary,
        findings=[word(each) for each in identified if each.id in listed],
        omitted={c: n - limits.FINDINGS_PER_CODE for c, n in counts.items() if n > limits.FINDINGS_PER_CODE},
        checked=[*(_checked(**row._asdict()) for row in results.checked), *ignored],
    )
