"""Findings over time: when each was first seen and resolved, and what was said of it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from memory_doctor import Diagnosis, limits
from memory_doctor.terms import Fields

# Live checks belong to no agent.
NO_AGENT = ""
# Errors and warnings are announced from their records, so far more of them are kept than a report lists.
_MOST_SERIOUS_PER_CODE = 1000
# The verdict on a loss whose change was kept. It hides nothing, and lapses if the id comes back.
ACCEPTED = "accepted"


class Seen(NamedTuple):
    """A finding that is present. It is worded in full only if it is to be recorded."""

    code: str
    severity: str
    dismissed: bool
    # The step that reports it.
    step: str
    finding: Callable[[], Fields]

    @classmethod
    def of(cls, finding: Fields, step: str) -> "Seen":
        return cls(finding["code"], finding["severity"], bool(finding["dismissed"]), step, finding.copy)


@dataclass(frozen=True)
class Observation:
    """What one diagnosis, or one run of the live checks, found."""

    agent_key: str
    agent_id: str | None
    present: Mapping[str, Seen]
    # Whether this step really looked at this path, given as a finding shows it.
    was_checked: Callable[[str, str | None], bool]

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> "Observation":
        agent, present = diagnosis.agent, {}
        for each in diagnosis.identified:
            code, finding = each.problem.code, partial(diagnosis.finding_fields, each)
            present[each.id] = Seen(
                code.name, code.severity, each.dismissed, diagnosis.step_of(each), finding
            )
        return cls(agent.key, agent.id, present, cache(diagnosis.was_checked))


class _Open(NamedTuple):
    step: str
    path: str | None
    severity: str


def record(connection: sqlite3.Connection, seen: Observation, now: float, named: str | None = None) -> None:
    """Open the findings that are new, follow those that have changed, and resolve those that have gone.

    A finding that could not be looked for stays open. One that comes back starts anew. The finding whose
    id is `named` is recorded even if its code is over the cap.
    """
    known = _open(connection, seen.agent_key)
    resolve(connection, _ended(seen, known), now)
    written = {each: seen.present[each] for each in _to_record(seen, known, named)}
    connection.executemany(
        """INSERT INTO findings (id, agent_key, agent_id, step, severity, finding, first_seen)
           VALUES (?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET finding = excluded.finding, severity = excluded.severity,
           step = excluded.step, agent_id = excluded.agent_id, resolved_at = NULL,
           first_seen = CASE WHEN resolved_at IS NULL THEN first_seen ELSE excluded.first_seen END
           WHERE resolved_at IS NOT NULL OR finding != excluded.finding OR step != excluded.step""",
        [
            (each, seen.agent_key, seen.agent_id, f.step, f.severity, _as_json(f.finding()), now)
            for each, f in written.items()
        ],
    )
    connection.executemany(
        "DELETE FROM verdicts WHERE id = ? AND verdict = ?",
        [(each, ACCEPTED) for each in written if each not in known],
    )


def ended(connection: sqlite3.Connection, seen: Observation) -> list[str]:
    """The ids that `record` would resolve."""
    return _ended(seen, _open(connection, seen.agent_key))


def _open(connection: sqlite3.Connection, agent_key: str) -> dict[str, _Open]:
    rows = connection.execute(
        """SELECT id, step, json_extract(finding, '$.path'), severity FROM findings
           WHERE agent_key = ? AND resolved_at IS NULL""",
        (agent_key,),
    )
    return {row[0]: _Open(*row[1:]) for row in rows}


def _ended(seen: Observation, known: Mapping[str, _Open]) -> list[str]:
    absent = known.keys() - seen.present.keys()
    return [each for each in absent if seen.was_checked(known[each].step, known[each].path)]


def _as_json(finding: Fields) -> str:
    return json.dumps(finding, ensure_ascii=False, separators=(",", ":"))


def _to_record(seen: Observation, known: Mapping[str, _Open], named: str | None) -> Iterator[str]:
    """The ids to write: so many of each code, those on record first. Dismissed ones crowd out no other."""
    taken: Counter[tuple[str, str, bool]] = Counter()
    for finding_id in sorted(seen.present, key=lambda each: each not in known):
        code, severity, dismissed, *_ = seen.present[finding_id]
        row = known.get(finding_id)
        taken[code, severity, dismissed] += 1
        most = limits.FINDINGS_PER_CODE if severity == "info" else _MOST_SERIOUS_PER_CODE
        has_room = taken[code, severity, dismissed] <= most or finding_id == named
        if has_room or (row and row.severity != severity):
            yield finding_id


def resolve(connection: sqlite3.Connection, finding_ids: Iterable[str], now: float) -> None:
    connection.executemany(
        "UPDATE findings SET resolved_at = coalesce(resolved_at, ?) WHERE id = ?",
        [(now, each) for each in finding_ids],
    )


def is_any_open(connection: sqlite3.Connection, agent_key: str, code: str) -> bool:
    """Whether the agent has a finding of this code that is neither resolved nor dismissed."""
    row = connection.execute(
        """SELECT 1 FROM findings LEFT JOIN verdicts USING (id) WHERE agent_key = ? AND resolved_at IS NULL
           AND json_extract(finding, '$.code') = ? AND verdict IS NOT 'dismissed'""",
        (agent_key, code),
    ).fetchone()
    return row is not None


class Outstanding(NamedTuple):
    """A finding that is open, or whose end is still to be announced."""

    id: str
    agent_key: str
    agent_id: str
    step: str


def outstanding(connection: sqlite3.Connection, code: str) -> list[Outstanding]:
    """The findings of one code, among all agents, that a later pass would have something to say about."""
    rows = connection.execute(
        """SELECT id, agent_key, agent_id, step FROM findings
           WHERE id GLOB ? AND (resolved_at IS NULL OR announced)""",
        (f"{code}/*",),
    )
    return [Outstanding(*row) for row in rows]


def judge(
    connection: sqlite3.Connection, finding_id: str, verdict: str, note: str, actor: str, now: float
) -> None:
    connection.execute(
        "REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", (finding_id, verdict, note, actor, now)
    )


def close_as_accepted(
    connection: sqlite3.Connection, finding_id: str, note: str, actor: str, now: float
) -> None:
    """Resolve a loss whose change was kept. Its text is not back, so no clearing is announced."""
    judge(connection, finding_id, ACCEPTED, note, actor, now)
    connection.execute("UPDATE findings SET resolved_at = ?, announced = 0 WHERE id = ?", (now, finding_id))


def dismissed_ids(connection: sqlite3.Connection) -> frozenset[str]:
    return frozenset(
        row[0] for row in connection.execute("SELECT id FROM verdicts WHERE verdict = 'dismissed'")
    )
