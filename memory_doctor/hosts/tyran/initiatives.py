"""Examines state/: each initiative's journal, and the projections made from it."""

import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking, Outcome, Unread
from memory_doctor.errors import errno_name
from memory_doctor.files.disk import OffLimits
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.journal import Journal
from memory_doctor.hosts.tyran.journal_checks import check_journal

_RUNTIME_FILES = {
    *("BOARD.md", "board.json", "board.html", "board-server.json", "ANSWERS.md", "conductor.json"),
    *("paused-until.json", "resume.json", "resume.log", "usage.json", "cost.json"),
}
_PAIRS = {"projection-absent": ("STATE.md", "PROGRESS.md"), "board-absent": ("BOARD.md", "board.json")}
_LAST_EVENT = re.compile(rb"^- \*\*Last journal event:\*\* `?([^`\s]+)`? at (\S+) by ", re.MULTILINE)
_PLAIN = re.compile(r"[\w.:+-]{1,100}")
_HEAD_BYTES = 64 * 1024


def list_initiatives(ctx: CheckContext) -> list[Path]:
    """The folder of each initiative. There are none if state/ cannot be listed."""
    return [entry.path for entry in _state_entries(ctx) if entry.is_directory]


def check_state_folder(ctx: CheckContext) -> Iterator[Outcome]:
    """Report a state/ that cannot be listed, and files in it that Tyran did not write."""
    state = ctx.disk.look(ctx.agent.workspace / "state")
    if state.is_missing:
        return
    try:
        ctx.disk.names(state.path)
    except OSError as error:
        code = "state-not-a-directory" if state.target and not state.is_directory else "state-unreadable"
        yield problem(code, state.path, f"state cannot be listed ({errno_name(error)}).")
        yield Unread(state.path)
    for entry in _state_entries(ctx):
        if not entry.is_directory:
            yield problem("state-stray-file", entry.path)
        if entry.kind == "error":
            yield Unread(entry.path)


def _state_entries(ctx: CheckContext) -> list[Entry]:
    state = ctx.agent.workspace / "state"
    return [ctx.disk.look(state / name) for name in sorted(ctx.disk.names_or_none(state) - _RUNTIME_FILES)]


def examine_initiative(ctx: CheckContext, folder: Path) -> Checking[int]:
    """Check an initiative's journal and projections. Returns the number of its events."""
    path, lock = folder / "journal.jsonl", folder / "journal.jsonl.lock"
    entry = ctx.disk.look(path)
    if entry.is_missing:
        yield problem("journal-missing", folder)
        return 0
    projections = (folder / name for names in _PAIRS.values() for name in names)
    unread = Unread(path, bears_on=(folder, lock, *projections))
    if entry.target and not entry.is_file:
        yield from (problem("journal-not-a-file", path), unread)
        return 0
    try:
        journal = ctx.disk.derive((Journal, path), [path], lambda: _read(ctx, path))
    except OSError as error:
        yield problem("journal-unreadable", path, f"The journal cannot be read ({errno_name(error)}).")
        yield unread
        return 0

    def has_passed(moment: float) -> bool:
        if ctx.options.now or ctx.options.wall_clock:
            return ctx.clock.has_passed(moment)
        return journal.last_time is not None and moment <= journal.last_time

    yield from check_journal(path, journal, has_passed, ctx.options.stale_hours)
    if ctx.disk.look(lock).exists:
        yield problem("journal-lock-present", lock)
    if "projection-failed" not in journal.faults:
        yield from _check_projections(ctx, folder, journal)
    return journal.events


def _read(ctx: CheckContext, path: Path) -> Journal:
    _refuse_links(ctx, path)
    with ctx.disk.open(path) as stream:
        return Journal(stream)


def _refuse_links(ctx: CheckContext, path: Path) -> None:
    """Refuse a path that links lead out of .tyran, since it could be anything, such as a transcript."""
    if not is_within(ctx.disk.real(path), ctx.agent.real_workspace):
        raise OffLimits


def _check_projections(ctx: CheckContext, folder: Path, journal: Journal) -> Iterator[Outcome]:
    if not journal.events and journal.faults:
        yield problem("projection-blocked", folder)
        return
    for absent, names in _PAIRS.items():
        missing = [folder / name for name in names if ctx.disk.look(folder / name).is_missing]
        if len(missing) == len(names):
            yield problem(absent, folder)
            return
        yield from (problem("projection-missing", path) for path in missing)
        for path in (folder / name for name in names if folder / name not in missing):
            yield from _check_projection(ctx, path, journal)


def _check_projection(ctx: CheckContext, path: Path, journal: Journal) -> Iterator[Outcome]:
    try:
        with ctx.disk.open(path) as stream:
            head = stream.read(_HEAD_BYTES)
    except OSError as error:
        yield problem("projection-unreadable", path, f"{path.name} cannot be read ({errno_name(error)}).")
        yield Unread(path)
        return
    if path.name == "STATE.md" and not _shows_last_event(head, journal):
        yield problem("projection-drift", path)


def _shows_last_event(head: bytes, journal: Journal) -> bool:
    shown = _LAST_EVENT.search(head)
    expected = [journal.last.get(key) for key in ("ev", "ts")] if journal.events else ["_none_", "_none_"]
    # The projector escapes odd values in ways of its own, and those events are reported as invalid anyway.
    return shown is not None and all(
        not (isinstance(value, str) and _PLAIN.fullmatch(value)) or value.encode() == written
        for value, written in zip(expected, shown.groups(), strict=True)
    )
