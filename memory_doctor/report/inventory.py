"""The inventory payload of a finished examination."""

from memory_doctor.core.memory import Memory
from memory_doctor.core.redaction import Namer
from memory_doctor.core.source import Load
from memory_doctor.examine.examination import Examination
from memory_doctor.models.inventory import Inventory, LoadEntry, NoteTotals, Workspace


def inventory_of(exam: Examination) -> Inventory:
    visit, facts = exam.visit, exam.facts
    agent = visit.agent
    workspace = Workspace(
        path=visit.namer.name(agent.workspace),
        exists=visit.disk.look(agent.workspace).target is not None,
        memory_roots=list(facts.roots),
    )
    shared = Inventory(
        agent_id=agent.id,
        kind=agent.kind,
        workspace=workspace,
        notes=_totals(facts.memory) if facts.memory else None,
        load=[_load_entry(load, visit.namer) for load in facts.loads] or None,
    )
    return shared.model_copy(update=facts.sections)


def _totals(memory: Memory) -> NoteTotals:
    sizes = [note.stat.size for note in memory.tree.notes if note.is_filled]
    return NoteTotals(count=len(sizes), bytes=sum(sizes))


def _load_entry(load: Load, namer: Namer) -> LoadEntry:
    return LoadEntry(
        path=namer.name(load.path),
        unit=load.unit,
        size=load.size,
        limit=load.limit,
        loaded=load.loaded,
        lost_lines=load.lost_lines,
        lost_from=load.lost_from,
        assumed=load.assumed or None,
        refused=bool(load.refusal) or None,
    )
