"""What makes one journal event valid."""

from collections.abc import Iterator
from typing import Any

# By event type: the data keys that it must have, and the further ones that something reads.
_KEYS = {
    "ticket.created": ("id", "title text deps"),
    "ticket.status": ("ticket column", "reason until"),
    "spawn": ("agent role", "model ticket worktree"),
    "report": ("agent verdict", "ticket text note evidence closed_by"),
    "progress": ("agent state", "ticket detail next"),
    "gate": (
        "kind result",
        "evidence evidence_ref ticket question recommendation default reason signals code would_be "
        "initiative_inferred_from answer answer_mode decision via blocking",
    ),
    "review": ("ticket verdict by", ""),
    "merge": ("ticket sha", "mode"),
    "decision": ("id text", "ask ticket signature occurrences path"),
    "finding": ("area claim", "proof command exit_code id ticket confidence"),
    "lease.acquired": ("resource holder", "mode expiry expires expires_at until purpose story text note"),
    "lease.released": ("resource holder", "text note"),
    "checkpoint": ("phase next_steps", ""),
    "retro.entry": ("kind target", "confidence"),
    "error": ("class", "detail ticket"),
}
_REQUIRED = {kind: frozenset(required.split()) for kind, (required, _) in _KEYS.items()}
READ_KEYS = {kind: frozenset(" ".join(keys).split()) for kind, keys in _KEYS.items()}
_FREE_FORM = ("init.created", "plan.accepted")
_CHOICES = {
    "progress": ("state", ("started", "working", "blocked", "unblocked")),
    "ticket.status": ("column", ("blocked", "waiting-operator", "parked")),
}
_LONGEST = dict.fromkeys(
    ("detail", "claim", "proof", "question", "recommendation", "default", "answer"), 2000
)
_LONGEST["command"] = SHORTEST_LIMIT = 500
_SHORTEST_NEAR_MISS = 4


def event_faults(event: dict[str, Any], kind: str, has_time: bool) -> Iterator[str]:
    """Say what is wrong with an event, quoting no value. `kind` is its type, or empty if it has none."""
    if not has_time:
        yield "has no ISO 8601 `ts`"
    if kind not in _KEYS and kind not in _FREE_FORM:
        yield "has an unknown `ev`"
    for key in ("init", "actor"):
        if not isinstance(event.get(key), str) or not event[key]:
            yield f"has no `{key}`"
    data = event.get("data")
    if not isinstance(data, dict):
        yield "has no `data` object"
    elif kind in _KEYS:
        yield from _data_faults(kind, data)


def overlong_key(data: dict[str, Any]) -> str | None:
    return next(
        (k for k, most in _LONGEST.items() if isinstance(data.get(k), str) and len(data[k]) > most), None
    )


def key_meant(kind: str, key: str) -> str | None:
    """The key that is read, if this one is a single edit from it."""
    candidates = (
        known for known in sorted(READ_KEYS[kind]) if min(len(known), len(key)) >= _SHORTEST_NEAR_MISS
    )
    return next((known for known in candidates if _is_one_edit(key, known)), None)


def _data_faults(kind: str, data: dict[str, Any]) -> Iterator[str]:
    if not data.keys() >= _REQUIRED[kind]:
        yield f"lacks {', '.join(f'data.{key}' for key in sorted(_REQUIRED[kind] - data.keys()))}"
    if kind in ("decision", "finding", "ticket.created") and not isinstance(data.get("id", ""), str):
        yield "has a `data.id` that is no string"
    if kind in _CHOICES:
        key, choices = _CHOICES[kind]
        if data.get(key, choices[0]) not in choices:
            yield f"has a `data.{key}` that is none of {', '.join(choices)}"


def _is_one_edit(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if len(long) - len(short) > 1:
        return False
    at = next((at for at, char in enumerate(short) if char != long[at]), len(short))
    return short[at + (len(short) == len(long)) :] == long[at + 1 :]
