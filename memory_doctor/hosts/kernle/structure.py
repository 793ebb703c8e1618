"""The structural checks of a stack, at the thresholds of Kernle's own doctor."""

import re
from collections.abc import Iterator

from memory_doctor.core.clock import Clock
from memory_doctor.core.code import Code, declare
from memory_doctor.hosts.kernle.stack import Record, Stack
from memory_doctor.text import iso_time

ORPHANED_REFERENCE = declare(
    "kernle.orphaned_reference",
    "error",
    "A record's `derived_from` or `source_episodes` names one that does not exist, so its origin is lost.",
    "Correct the reference, or drop it.",
)
LOW_CONFIDENCE_BELIEF = declare(
    "kernle.low_confidence_belief",
    "warn",
    "An active belief has a confidence below 0.3.",
    "Verify the belief, or retire it.",
)
STALE_RELATIONSHIP = declare(
    "kernle.stale_relationship",
    "warn",
    "A relationship has never had an interaction.",
    "Record an interaction, or remove the relationship.",
)
IDLE_RELATIONSHIP = declare(
    "kernle.stale_relationship_idle",
    "info",
    "A relationship's last interaction was over 90 days ago.",
    "Nothing, unless it no longer applies.",
)
BELIEF_CONTRADICTION = declare(
    "kernle.belief_contradiction",
    "warn",
    "Two active beliefs have opposite polarity, and share at least 30% of the shorter one's content words.",
    "Read both, and let one supersede the other if they really disagree.",
)
STALE_GOAL = declare(
    "kernle.stale_goal",
    "info",
    "A goal has been active for over 60 days.",
    "Complete it, pause it or restate it.",
)
COLUMN_INVALID = declare(
    "kernle.column_invalid",
    "warn",
    "A column holds bad JSON, or a value of the wrong type. What it should say could not be checked.",
    "Correct the value in the database, after making a backup.",
)

_DAY_SECONDS = 24 * 3600
_PLAIN_REFERENCE = re.compile(r"[a-z_]{1,20}:[\w-]{1,40}", re.ASCII)

# A code, the record, what is wrong with it, and what tells it from another fault of that record.
Fault = tuple[Code, Record, str, str]


def check_structure(stack: Stack, clock: Clock) -> Iterator[Fault]:
    for record, column, reference in stack.orphans:
        target = reference if _PLAIN_REFERENCE.fullmatch(reference) else "a record"
        yield (
            ORPHANED_REFERENCE,
            record,
            f"names {target} in {column}, which does not exist",
            column + reference,
        )
    for record, column in stack.bad_columns:
        yield COLUMN_INVALID, record, f"has an unusable value in {column}", column
    for record, confidence in stack.low_confidence:
        yield LOW_CONFIDENCE_BELIEF, record, f"has a confidence of {confidence:.2f}", ""
    for first, second, overlap in stack.contradictions:
        what = f"may contradict {Record('belief', second)} (overlap {overlap:.0%})"
        yield BELIEF_CONTRADICTION, Record("belief", first), what, second
    for record in stack.unused_relationships:
        yield STALE_RELATIONSHIP, record, "has had no interaction", ""
    for record, last in stack.relationships:
        if clock.has_passed(last + 90 * _DAY_SECONDS):
            yield IDLE_RELATIONSHIP, record, f"has had no interaction since {iso_time(last)[:10]}", ""
    for record, created in stack.active_goals:
        if clock.has_passed(created + 60 * _DAY_SECONDS):
            yield STALE_GOAL, record, f"has been active since {iso_time(created)[:10]}", ""
