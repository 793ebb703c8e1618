"""What becomes of MEMORY.md and USER.md, entry by entry."""

from collections.abc import Iterator, Mapping

from memory_doctor.checks.config import CONFIG_INVALID
from memory_doctor.checks.content import repeated_block_problem
from memory_doctor.checks.layouts import MemoryFile
from memory_doctor.checks.load import DISABLED, NEAR_LIMIT_SHARE, NO_ROOM, REFUSED
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Lines, Load, Source
from memory_doctor.core.steps import Blocked, Checking, Skip, Skipped, Unread
from memory_doctor.hosts.hermes.config import Config, config_path, memory_setting, whole_number
from memory_doctor.hosts.hermes.entries import (
    DELIMITER,
    MEMORY_FILES,
    USER,
    MemoryFileSpec,
    join_entries,
    locate_entries,
    split_entries,
)
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.releases import Release, in_doubt
from memory_doctor.hosts.hermes.scanner import Scanner, invisible
from memory_doctor.notes.facts import repeated_block
from memory_doctor.notes.tree import Note

ENTRY_FORMAT = declare(
    "content.entry_format",
    "warn",
    "Hermes refuses to replace or remove entries in this memory file: its layout is not the one that Hermes "
    "writes, or one entry is longer than the whole limit. "
    "The layout is only info for a release that may accept it.",
    "Separate the entries by a line with only §, with no blank line around it. Split an overlong entry by "
    "hand.",
    curable=True,
)
UNDECODABLE = REFUSED.advising(
    "Correct the character on that line, or convert the file to UTF-8 by telling `fix` its encoding with "
    "`--encoding`."
)
_NOT_A_NUMBER = CONFIG_INVALID.advising(
    "Write the value as a plain number, with no quotes, or remove the key."
)
_AS_GOOD_AS_UNLIMITED = 10**11


def examine_memory_files(
    ctx: CheckContext,
    memory: Memory | None,
    files: Mapping[MemoryFileSpec, MemoryFile],
    config: Config | None,
    scanner: Scanner,
    release: Release,
) -> Checking[list[Source]]:
    for note in memory.tree.notes if memory else ():
        yield from _check_repeats(ctx, note)
    if config is None and ctx.agent.state_folder:
        raise Blocked("the config, which holds the limits, cannot be used")
    keeps_bom = release.has_lenient_reading is False
    readings = {
        spec: Reading(ctx.disk, note, keeps_bom=keeps_bom)
        for spec, (_, note) in files.items()
        if note and note.facts
    }
    failure = None
    if any(_is_on(config, spec) for spec in MEMORY_FILES):
        failure = yield from _check_start(ctx, readings, config, release)
    if memory is None:
        raise Skipped("the memories folder cannot be entered")
    sources = []
    for spec, file in files.items():
        if not _is_on(config, spec):
            sources.append((yield from _switched_off(ctx, spec, file.note)))
        elif failure and file.note:
            sources.append(Source.of(file.note, "index", "never", "refused", failure))
        elif spec in readings:
            sources.append((yield from _examine_file(spec, readings[spec], config, scanner, release)))
        else:
            sources.append(_unread(spec, file, config))
            if file.place.entry.is_file and file.note is None:
                yield Skip(f"the text of {spec.name}", "it leads to a file that is not this agent's to read")
                yield Unread(file.place.path)
    return list(filter(None, sources))


def _is_on(config: Config | None, spec: MemoryFileSpec) -> bool:
    return bool(memory_setting(config, spec.switch, True))


def _limit(config: Config | None, spec: MemoryFileSpec) -> int | None:
    """The memory file's limit, or None where the setting is no number."""
    value = memory_setting(config, spec.limit_key, spec.default_limit)
    return int(max(0, min(_AS_GOOD_AS_UNLIMITED, value))) if isinstance(value, int | float) else None


def _check_start(
    ctx: CheckContext, readings: Mapping[MemoryFileSpec, Reading], config: Config | None, release: Release
) -> Checking[str | None]:
    """Report each fault that makes Hermes load neither file, and return the first as a clause.

    Hermes sets up both files in one go, even one that is switched off, and gives up at the first error.
    """
    causes = []
    if whole_number(memory_setting(config, "nudge_interval", 0)) is None:
        causes.append("memory.nudge_interval is not a number")
        yield _bad_number(ctx, "nudge_interval", "loads neither memory file, and cannot save")
    for spec in MEMORY_FILES:
        reading = readings.get(spec)
        if reading and reading.undecodable_line and release.has_lenient_reading is False:
            causes.append(f"{spec.name} is not valid UTF-8")
            message = f"{causes[-1]}, so Hermes loads neither MEMORY.md nor USER.md."
            yield Problem(UNDECODABLE, message, reading.note.path, reading.undecodable_line)
        if _limit(config, spec) is not None:
            continue
        if reading and split_entries(reading.text):
            causes.append(f"memory.{spec.limit_key} is not a number")
            yield _bad_number(
                ctx, spec.limit_key, f"loads neither memory file, and cannot save to {spec.name}"
            )
        elif _is_on(config, spec):
            yield _bad_number(ctx, spec.limit_key, f"cannot save to {spec.name}")
    return f"{causes[0]}, so neither memory file loads" if causes else None


def _undecodable(reading: Reading, release: Release) -> Checking[Source]:
    message = f"{reading.path.name} is not valid UTF-8, so Hermes loads none of it and cannot save to it."
    if release.has_lenient_reading is None:
        message += " Some releases then load neither memory file."
    yield Problem(UNDECODABLE, message, reading.note.path, reading.undecodable_line)
    return Source.of(reading.note, "index", "never", "refused", "it is not valid UTF-8")


def _bad_number(ctx: CheckContext, key: str, effect: str) -> Problem:
    message = f"memory.{key} is not a plain number, so Hermes {effect}."
    return Problem(_NOT_A_NUMBER, message, config_path(ctx), subject=f"memory.{key}")


def _switched_off(ctx: CheckContext, spec: MemoryFileSpec, note: Note | None) -> Checking[Source | None]:
    detail = f"memory.{spec.switch} is false, 0 or empty"
    if note and note.is_filled:
        message = f"{detail}, so {spec.name} is not loaded."
        yield Problem(DISABLED, message, config_path(ctx), subject=spec.name)
    return note and Source.of(note, "index", "never", "switched off", detail)


def _unread(spec: MemoryFileSpec, file: MemoryFile, config: Config | None) -> Source | None:
    place, note = file
    if place.entry.exists and not place.entry.is_file and spec is USER:
        limit, refusal = _limit(config, spec) or 0, "it is not a regular file"
        load = Load(place.path, "codepoints", 0, limit, 0, spec.limit_key, refusal=refusal)
        return Source.measured(load, "index", None)
    if not place.entry.is_file:
        return None
    detail = "it could not be read" if note else "it is a link to a file that is not this agent's to read"
    return Source(str(place.path), "index", "never", "not checked", note, detail=detail)


def _examine_file(
    spec: MemoryFileSpec, reading: Reading, config: Config | None, scanner: Scanner, release: Release
) -> Checking[Source]:
    note, limit = reading.note, _limit(config, spec)
    if reading.undecodable_line:
        return (yield from _undecodable(reading, release))
    if limit is None:  # the memory file is empty, or Hermes would not have got this far
        return Source.of(note, "index", "loaded")
    entries = list(dict.fromkeys(split_entries(reading.text)))
    size = len(join_entries(entries))
    yield from _check_layout(reading, limit, release)
    if (
        reading.has_bom
        and release.has_lenient_reading is None
        and reading.text.partition(DELIMITER)[0].strip()
    ):
        yield in_doubt(invisible(reading, 0, "\ufeff"))
    yield from _check_room(spec, note, entries, limit)
    withheld = yield from scanner.scan_entries(reading)
    loaded = len(join_entries(entry for entry in entries if entry not in withheld))
    load = Load(reading.path, "codepoints", size, limit, loaded, spec.limit_key, config is None)
    source = Source.measured(load, "index", note)._replace(blocked=_lines_of(reading, withheld))
    if withheld and not loaded:
        return source._replace(
            fate="never", reason="blocked", detail="Hermes's scanner withholds every entry"
        )
    return source._replace(fate="cut") if withheld else source


def _lines_of(reading: Reading, entries: set[str]) -> tuple[Lines, ...]:
    located = locate_entries(reading.text)
    return tuple(reading.lines_of(start, start + len(entry)) for start, entry in located if entry in entries)


def _check_room(spec: MemoryFileSpec, note: Note, entries: list[str], limit: int) -> Iterator[Problem]:
    """Report a file that is as full as Hermes lets it get. One of a few long entries is not yet full."""
    size = len(join_entries(entries))
    room = max(0, limit - size - len(DELIMITER))
    if entries and NEAR_LIMIT_SHARE * limit <= size <= limit and room < min(map(len, entries)):
        message = (
            f"{spec.name} holds {size:,} of {limit:,} characters ({spec.limit_key}), "
            f"so a new entry of more than {room:,} is refused."
        )
        yield Problem(NO_ROOM, message, note.path)


def _check_layout(reading: Reading, limit: int, release: Release) -> Iterator[Problem]:
    text, path = reading.text, reading.note.path
    entries = split_entries(text)
    rejoined = join_entries(entries)
    if overlong := next((entry for entry in entries if len(entry) > limit), None):
        line = reading.line_at(text.index(overlong))
        yield Problem(
            ENTRY_FORMAT, "One entry is over the memory file's limit, so Hermes refuses edits.", path, line
        )
    elif text.strip() != rejoined and not release.accepts_any_layout:
        pairs = enumerate(zip(text.lstrip(), rejoined, strict=False))
        offset = next((at for at, (left, right) in pairs if left != right), len(rejoined))
        line = reading.line_at(offset + len(text) - len(text.lstrip()))
        problem = Problem(
            ENTRY_FORMAT, "Hermes would write this memory file differently, so it refuses edits.", path, line
        )
        yield in_doubt(problem) if release.accepts_any_layout is None else problem


def _check_repeats(ctx: CheckContext, note: Note) -> Iterator[Problem]:
    """Report a repeated entry, which the shared check misses since it splits at blank lines only."""
    if note.facts is None or (note.facts.flaws and note.facts.flaws.repeated):
        return
    if line := repeated_block(Reading(ctx.disk, note).text.replace(DELIMITER, "\n\n").encode()):
        yield repeated_block_problem(note.path, line)
