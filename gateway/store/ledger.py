"""Findings over time: when each was first seen and resolved, what was said of it, and who was told."""

import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

from gateway.models.announcements import Changes
from gateway.models.findings import Sighting, Verdict
from memory_doctor import Diagnosis, Finding
from memory_doctor.text import iso_time

# Live checks belong to no agent.
NO_AGENT = ""


@dataclass(frozen=True)
class Observation:
    """What one diagnosis, or one run of the live checks, found."""

    agent_key: str
    agent_id: str | None
    present: Mapping[str, Callable[[], Finding]]
    # From a code to the step that reports it.
    step_of: Callable[[str], str]
    # Whether this step really looked at this path, given as a finding shows it.
    was_checked: Callable[[str, str | None], bool]

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> "Observation":
        agent = diagnosis.agent
        present = {each.id: partial(diagnosis.finding, each) for each in diagnosis.identified}
        return cls(agent.key, agent.id, present, diagnosis.step_of, cache(diagnosis.was_checked))


def record(connection: sqlite3.Connection, seen: Observation, now: float) -> None:
    """Open the findings that are new, and resolve those that have gone.

    A finding that could not be looked for stays open. One that comes back starts anew.
    """
    rows = connection.execute(
        """SELECT id, step, json_extract(finding, '$.path') FROM findings
           WHERE agent_key = ? AND resolved_at IS NULL""",
        (seen.agent_key,),
    )
    still_open = {each: (step, path) for each, step, path in rows}
    gone = [each for each in still_open.keys() - seen.present.keys() if seen.was_checked(*still_open[each])]
    connection.executemany("UPDATE findings SET resolved_at = ? WHERE id = ?", [(now, each) for each in gone])
    new = [finding() for each, finding in seen.present.items() if each not in still_open]
    connection.executemany(
        """INSERT INTO findings (id, agent_key, agent_id, step, severity, finding, first_seen)
           VALUES (?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET finding = excluded.finding, first_seen = excluded.first_seen,
           agent_id = excluded.agent_id, resolved_at = NULL""",
        [
            (f.id, seen.agent_key, seen.agent_id, seen.step_of(f.code), f.severity, f.model_dump_json(), now)
            for f in new
        ],
    )


def announce(connection: sqlite3.Connection, agent_key: str) -> Changes:
    """Return the changes not yet announced, and mark them as announced. Dismissed findings are left out."""
    dismissed = "id IN (SELECT id FROM verdicts WHERE verdict = 'dismissed')"
    unannounced = "agent_key = ? AND severity != 'info' AND announced = (resolved_at IS NOT NULL)"
    rows = connection.execute(
        f"""SELECT finding, resolved_at FROM findings WHERE {unannounced} AND NOT {dismissed}
            ORDER BY severity, id""",
        (agent_key,),
    ).fetchall()
    connection.execute(
        f"""UPDATE findings SET announced = NOT announced
            WHERE {unannounced} AND (announced OR NOT {dismissed})""",
        (agent_key,),
    )
    findings = [(Finding.model_validate_json(stored), resolved_at) for stored, resolved_at in rows]
    return Changes(
        [f for f, resolved in findings if resolved is None], [f for f, resolved in findings if resolved]
    )


def is_any_open(connection: sqlite3.Connection, agent_key: str, code: str) -> bool:
    """Whether the agent has a finding of this code that is neither resolved nor dismissed."""
    row = connection.execute(
        """SELECT 1 FROM findings LEFT JOIN verdicts USING (id) WHERE agent_key = ? AND resolved_at IS NULL
           AND json_extract(finding, '$.code') = ? AND verdict IS NOT 'dismissed'""",
        (agent_key, code),
    ).fetchone()
    return row is not None


def sighting(connection: sqlite3.Connection, finding_id: str) -> Sighting | None:
    row = connection.execute(
        """SELECT finding, agent_id, first_seen, resolved_at, verdict, note FROM findings
           LEFT JOIN verdicts USING (id) WHERE id = ?""",
        (finding_id,),
    ).fetchone()
    if row is None:
        return None
    stored, agent_id, first_seen, resolved_at, verdict, note = row
    return Sighting(
        finding=Finding.model_validate_json(stored),
        agent_id=agent_id,
        first_seen=iso_time(first_seen),
        resolved_at=iso_time(resolved_at) if resolved_at else None,
        verdict=verdict,
        note=note or None,
    )


def judge(
    connection: sqlite3.Connection, finding_id: str, verdict: Verdict, note: str, actor: str, now: float
) -> None:
    connection.execute(
        "REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", (finding_id, verdict, note, actor, now)
    )


def dismissed_ids(connection: sqlite3.Connection) -> frozenset[str]:
    return frozenset(
        row[0] for row in connection.execute("SELECT id FROM verdicts WHERE verdict = 'dismissed'")
    )
