"""Examines state/: each initiative's journal, and the projections made from it."""

import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.core.problem import Problem
from memory_doctor.errors import errno_name
from memory_doctor.examine.examination import Examination
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.journal import Journal
from memory_doctor.hosts.tyran.journal_checks import check_journal
from memory_doctor.scan.disk import OffLimits
from memory_doctor.scan.fence import is_within

_RUNTIME_FILES = {
    *("BOARD.md", "board.json", "board.html", "board-server.json", "ANSWERS.md", "conductor.json"),
    *("paused-until.json", "resume.json", "resume.log", "usage.json", "cost.json"),
}
_PAIRS = {"projection-absent": ("STATE.md", "PROGRESS.md"), "board-absent": ("BOARD.md", "board.json")}
_LAST_EVENT = re.compile(rb"^- \*\*Last journal event:\*\* `?([^`\s]+)`? at (\S+) by ", re.MULTILINE)
_PLAIN = re.compile(r"[\w.:+-]{1,100}")
_HEAD_BYTES = 64 * 1024


def list_initiatives(exam: Examination) -> list[Path]:
    state = exam.disk.look(exam.agent.workspace / "state")
    if state.is_missing:
        return []
    try:
        names = sorted(exam.disk.names(state.path))
    except OSError as error:
        code = "state-not-a-directory" if state.target and not state.is_directory else "state-unreadable"
        exam.report([problem(code, state.path, f"state cannot be listed ({errno_name(error)}).")])
        return []
    entries = [exam.disk.look(state.path / name) for name in names if name not in _RUNTIME_FILES]
    exam.report(problem("state-stray-file", entry.path) for entry in entries if not entry.is_directory)
    return [entry.path for entry in entries if entry.is_directory]


def examine_initiative(exam: Examination, folder: Path) -> int:
    """Returns the number of its events."""
    path = folder / "journal.jsonl"
    entry = exam.disk.look(path)
    if entry.is_missing or (entry.target and not entry.is_file):
        exam.report(
            [problem("journal-missing", folder) if entry.is_missing else problem("journal-not-a-file", path)]
        )
        return 0
    try:
        journal = exam.disk.derive((Journal, path), [path], lambda: _read(exam, path))
    except OSError as error:
        exam.report(
            [problem("journal-unreadable", path, f"The journal cannot be read ({errno_name(error)}).")]
        )
        return 0

    def has_passed(moment: float) -> bool:
        if exam.options.now or exam.options.wall_clock:
            return exam.clock.has_passed(moment)
        return journal.last_time is not None and moment <= journal.last_time

    exam.report(check_journal(path, journal, has_passed, exam.options.stale_hours))
    if exam.disk.look(f"{path}.lock").exists:
        exam.report([problem("journal-lock-present", folder / "journal.jsonl.lock")])
    if "projection-failed" not in journal.faults:
        exam.report(_check_projections(exam, folder, journal))
    return journal.events


def _read(exam: Examination, path: Path) -> Journal:
    _refuse_links(exam, path)
    with exam.disk.open(path) as stream:
        return Journal(stream)


def _refuse_links(exam: Examination, path: Path) -> None:
    """A linked folder on the way could lead to anything, a transcript for one."""
    if not is_within(exam.disk.real(path), exam.agent.real_workspace):
        raise OffLimits


def _check_projections(exam: Examination, folder: Path, journal: Journal) -> Iterator[Problem]:
    if not journal.events and journal.faults:
        yield problem("projection-blocked", folder)
        return
    for absent, names in _PAIRS.items():
        missing = [folder / name for name in names if exam.disk.look(folder / name).is_missing]
        if len(missing) == len(names):
            yield problem(absent, folder)
            return
        yield from (problem("projection-missing", path) for path in missing)
        for path in (folder / name for name in names if folder / name not in missing):
            yield from _check_projection(exam, path, journal)


def _check_projection(exam: Examination, path: Path, journal: Journal) -> Iterator[Problem]:
    try:
        with exam.disk.open(path) as stream:
            head = stream.read(_HEAD_BYTES)
    except OSError as error:
        yield problem("projection-unreadable", path, f"{path.name} cannot be read ({errno_name(error)}).")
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
