"""A whole host in one file. It loads the first 600 bytes of ~/.trial/RULES.md, and can read what is beside that."""

from memory_doctor.core.agent import Agent
from memory_doctor.core.facts import Facts
from memory_doctor.core.host import Host
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import Room, filling
from memory_doctor.notes.tree import note_bytes, read_note

LIMIT = 600


def discover(environment, disk):
    folder = environment.path_in("TRIAL_HOME") or environment.home / ".trial"
    return [Agent("trial", "trial", folder)] if disk.look(folder).is_directory else []


def examine(ctx):
    path = ctx.agent.workspace / "RULES.md"
    if not (note := read_note(ctx.disk, ctx.disk.look(path), ctx.agent.workspace)):
        return Facts(())
    data = note_bytes(ctx.disk, note)
    lost = (data.count(b"\n", 0, LIMIT) + 1, data.count(b"\n")) if len(data) > LIMIT else None
    load = Load(path, "bytes", len(data), LIMIT, min(len(data), LIMIT), "max_bytes", lost_lines=lost)
    return Facts((), [Source.measured(load, "instructions", note)])


HOST = Host(
    "trial", "Trial", lambda folder, disk: False, lambda *_: [], discover, variable_prefixes=("TRIAL_",)
)
shorten = overflow_cure(
    lambda ctx, source, load: [
        LongFile(ctx, Room(load.path, filling(LIMIT, "bytes", len), load.path.parent / "old", True))
    ],
    lambda ctx, load: ("max_bytes", "trial.ini"),
)
