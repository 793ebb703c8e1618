"""What a journal, once read, shows to be wrong."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from memory_doctor.core.problem import Problem
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.events import key_meant
from memory_doctor.hosts.tyran.journal import MOST_FAULTS_PER_CODE, Journal, Mark
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.text import counted, iso_time

# Whether the clock in use has reached this moment.
HasPassed = Callable[[float], bool]

_HOUR = 3600
_BLOCKED_HOURS = 1
_ASK_HOURS = 72


def check_journal(
    path: Path, journal: Journal, has_passed: HasPassed, stale_hours: float
) -> Iterator[Problem]:
    def is_older(mark: Mark, hours: float) -> bool:
        return mark.at is not None and has_passed(mark.at + hours * _HOUR)

    yield from _lines(path, journal)
    yield from _keys(path, journal)
    yield from _initiatives(path, journal)
    yield from _spawns(path, journal, is_older, stale_hours)
    yield from _leases(path, journal, has_passed)
    for name, mark in journal.asks.items():
        code = "ask-stale" if is_older(mark, _ASK_HOURS) else "ask-open"
        yield problem(
            code,
            path,
            f"A question has waited for the operator{_since(mark)}.",
            mark.line,
            subject=_label(name),
        )


def _label(name: str) -> str:
    """Make a name from the journal safe as a subject. Of an absolute path only the last part is kept."""
    return mask_secrets(os.path.basename(name.rstrip("/")) if name.startswith("/") else name)[:80]


def _since(mark: Mark) -> str:
    return "" if mark.at is None else f" since {iso_time(mark.at)}"


def _lines(path: Path, journal: Journal) -> Iterator[Problem]:
    """Report the faulty lines. A journal is only appended to, so a line's number can be part of an id."""
    for code, faults in journal.faults.items():
        for line, what in faults:
            yield problem(code, path, what and f"This line {what}.", line, key=f"{line} {what}")
        if more := journal.fault_counts[code] - len(faults):
            yield problem(
                code, path, f"There are {more:,} more of these after the first {MOST_FAULTS_PER_CODE:,}."
            )


def _keys(path: Path, journal: Journal) -> Iterator[Problem]:
    unread = 0
    for (kind, key), line in journal.unread_keys.items():
        if meant := key_meant(kind, key):
            detail = f"A {kind} event has the key `{key}`, where `{meant}` is read."
            yield problem("journal-key-near-miss", path, detail, line, subject=f"{kind}.{key}")
        else:
            unread += 1
    if unread:
        yield problem(
            "journal-key-unread", path, f"Events carry {counted(unread, 'data key')} that nothing reads."
        )
    if bare := journal.findings_without_command:
        yield problem("finding-no-command", path, f"No command reproduces {counted(bare, 'finding')}.")


def _initiatives(path: Path, journal: Journal) -> Iterator[Problem]:
    if foreign := [line for name, line in journal.initiatives.items() if name != path.parent.name]:
        yield problem("journal-init-mismatch", path, line=foreign[0])
    if len(journal.initiatives) > 1:
        apart = {
            agent: n for each in journal.pairing_by_initiative.values() for agent, n in each.depths().items()
        }
        crossed = apart != journal.pairing.depths()
        yield problem("journal-cross-init-pairing" if crossed else "journal-mixed-initiatives", path)


def _spawns(
    path: Path, journal: Journal, is_older: Callable[[Mark, float], bool], stale_hours: float
) -> Iterator[Problem]:
    for agent, queue in journal.pairing.open.items():
        subject, signal = _label(agent), journal.blocked.get(agent)
        if len(queue) > 1:
            yield problem(
                "spawn-duplicate",
                path,
                f"{subject} has {len(queue):,} open spawns.",
                queue[1][0].line,
                subject=subject,
            )
        for (mark, _), _ in zip(queue, range(MOST_FAULTS_PER_CODE), strict=False):
            # A signal from before the spawn is an earlier agent's of the same name.
            is_own = signal and signal.at is not None and mark.at is not None and signal.at >= mark.at
            if signal and is_own and is_older(signal, _BLOCKED_HOURS):
                code, detail = "spawn-blocked", f"{subject} has been blocked{_since(signal)}."
            else:
                code = "spawn-stale" if is_older(mark, stale_hours) else "spawn-open"
                detail = f"{subject} has been open{_since(mark)}."
            yield problem(code, path, detail, mark.line, subject=subject, key=str(mark.line))


def _leases(path: Path, journal: Journal, has_passed: HasPassed) -> Iterator[Problem]:
    for resource, lease in journal.leases.items():
        holder = lease.holder if isinstance(lease.holder, str) else ""
        if lease.expires is not None and has_passed(lease.expires + 0.001):
            code = "lease-expired"
        else:
            code = (
                "lease-orphan"
                if holder in journal.spawned and holder not in journal.pairing.open
                else "lease-open"
            )
        yield problem(code, path, line=lease.line, subject=_label(resource))
