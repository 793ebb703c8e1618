"""The inventory payload of a finished examination."""

from memory_doctor.core.memory import Memory
from memory_doctor.core.redaction import Namer
from memory_doctor.core.source import Load
from memory_doctor.examine.examination import Examination
from memory_doctor.models.inventory import Inventory, LoadEntry, NoteTotals, Workspace


def inventory_of(exam: Examination) -> Inventory:
    agent = exam.agent
    return Inventory(
        agent_id=agent.id,
        kind=agent.kind,
        workspace=Workspace(
            path=exam.namer.name(agent.workspace),
            exists=exam.disk.look(agent.workspace).target is not None,
            memory_roots=exam.memory_roots,
        ),
        notes=_totals(exam.memory) if exam.memory else None,
        records=exam.records,
        load=[_load_entry(load, exam.namer) for load in exam.loads] or None,
        backend=exam.backend,
        qmd=exam.qmd,
        session_memory=exam.session_memory,
        memory_plugin=exam.memory_plugin,
    )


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
