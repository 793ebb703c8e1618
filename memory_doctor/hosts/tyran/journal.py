"""Reads a journal in one pass. What is kept grows with what is still open, not with the journal's length."""

import copy
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from pydantic_core import from_json

from memory_doctor import limits
from memory_doctor.core.clock import epoch_of
from memory_doctor.files.parsers import Malformed, parse_json
from memory_doctor.hosts.tyran import events

MOST_FAULTS_PER_CODE = 1000
_MOST_TRACKED = 1000
_WAITING = re.compile(r"waiting[_-]?on[_-]?(?:operator|owner|human)", re.IGNORECASE)
_EXPIRY_KEYS = ("expiry", "expires", "expires_at", "until")
_NOT_JSON = object()


class Mark(NamedTuple):
    """Where and when something happened. `at` is None where the event has no usable time."""

    line: int
    at: float | None


class Lease(NamedTuple):
    holder: Any
    line: int
    expires: float | None


@dataclass
class Pairing:
    """Open spawns by agent, oldest first, each with whether it is a reviewer's."""

    open: dict[str, deque[tuple[Mark, bool]]] = field(default_factory=dict)

    def take(self, kind: str, agent: str, mark: Mark, data: dict[str, Any]) -> bool:
        """Pair an event with the open spawns. Returns False for a report or review that closes none."""
        if kind == "spawn":
            self.open.setdefault(agent, deque()).append((mark, data.get("role") == "reviewer"))
            return True
        queue = self.open.get(agent)
        if not queue or (kind == "review" and not queue[0][1]):
            return False
        queue.popleft()
        if not queue:
            del self.open[agent]
        return True

    def depths(self) -> dict[str, int]:
        return {agent: len(queue) for agent, queue in self.open.items()}


class Journal:
    def __init__(self, stream: BinaryIO) -> None:
        self.events = 0
        self.last: dict[str, Any] = {}
        self.last_time: float | None = None
        # By code: the first few lines with what is wrong there, and how many there are in all.
        self.faults: dict[str, list[tuple[int, str]]] = {}
        self.fault_counts: Counter[str] = Counter()
        # Each initiative with its first line, and once there are two, with a pairing of its own.
        self.initiatives: dict[str, int] = {}
        self.pairing, self.pairing_by_initiative = Pairing(), dict[str, Pairing]()
        self.blocked: dict[str, Mark] = {}
        self.spawned: set[str] = set()
        self.asks: dict[str, Mark] = {}
        self.leases: dict[str, Lease] = {}
        self.unread_keys: dict[tuple[str, str], int] = {}
        self.findings_without_command = 0
        for number, line in enumerate(_lines(stream), start=1):
            self._take_line(number, line)

    def _fault(self, code: str, line: int, what: str = "") -> None:
        self.fault_counts[code] += 1
        if self.fault_counts[code] <= MOST_FAULTS_PER_CODE:
            self.faults.setdefault(code, []).append((line, what))

    def _take_line(self, number: int, line: bytes) -> None:
        event = _decoded(line)
        if isinstance(event, dict):
            self._take_event(number, event, len(line))
        elif event is _NOT_JSON and not line.endswith(b"\n"):
            self._fault("journal-truncated", number)
        elif event is None:
            self._fault("check-failed", number)
        else:
            what = "is not JSON" if event is _NOT_JSON else "is not an object"
            self._fault("journal-invalid", number, what)

    def _take_event(self, number: int, event: dict[str, Any], size: int) -> None:
        kind = event["ev"] if isinstance(event.get("ev"), str) else ""
        mark = Mark(number, epoch_of(event.get("ts")))
        for what in events.event_faults(event, kind, mark.at is not None):
            self._fault("journal-invalid", number, what)
        if mark.at is not None and self.last_time is not None and mark.at < self.last_time:
            self._fault("journal-invalid", number, "is dated before the line above it")
        self.events, self.last, self.last_time = self.events + 1, event, mark.at
        initiative = self._initiative_of(event, number)
        data = event.get("data")
        if not isinstance(data, dict):
            if kind.startswith("lease.") and data is None:
                self._fault("check-failed", number)
            data = {}
        self._take_keys(kind, number, data, size)
        if kind in ("spawn", "report", "review"):
            self._take_pairing(kind, mark, data, initiative)
        else:
            self._take_state(kind, mark, data)

    def _initiative_of(self, event: dict[str, Any], number: int) -> str | None:
        name = event.get("init")
        if not isinstance(name, str) or not name:
            return None
        if name not in self.initiatives and len(self.initiatives) < _MOST_TRACKED:
            if len(self.initiatives) == 1:
                self.pairing_by_initiative[next(iter(self.initiatives))] = copy.deepcopy(self.pairing)
            if self.initiatives:
                self.pairing_by_initiative[name] = Pairing()
            self.initiatives[name] = number
        return name

    def _take_keys(self, kind: str, number: int, data: dict[str, Any], size: int) -> None:
        known = events.READ_KEYS.get(kind)
        if known and not data.keys() <= known and len(self.unread_keys) < _MOST_TRACKED:
            for key in data.keys() - known:
                self.unread_keys.setdefault((kind, key), number)
        if size > events.SHORTEST_LIMIT and (overlong := events.overlong_key(data)):
            self._fault("journal-warning", number, f"has a `data.{overlong}` that is too long")
        # JavaScript cannot make a string of an object that shadows `toString`.
        if isinstance(label := data.get("ticket", data.get("id")), dict) and "toString" in label:
            self._fault("projection-failed", number)

    def _take_pairing(self, kind: str, mark: Mark, data: dict[str, Any], initiative: str | None) -> None:
        agent = data.get("by" if kind == "review" else "agent")
        if kind == "spawn" and isinstance(agent, str):
            self.spawned.add(agent)
        if not isinstance(agent, str) or not _is_usable_name(agent):
            if kind != "review":
                self._fault("agent-name-unusable", mark.line)
            return
        paired = self.pairing.take(kind, agent, mark, data)
        if not paired and kind == "report" and data.get("closed_by") != "close-spawn":
            self._fault("spawn-orphan-report", mark.line)
        if initiative in self.pairing_by_initiative:
            self.pairing_by_initiative[initiative].take(kind, agent, mark, data)

    def _take_state(self, kind: str, mark: Mark, data: dict[str, Any]) -> None:
        if kind == "progress":
            _set_or_clear(self.blocked, str(data.get("agent")), mark, data.get("state") == "blocked")
        elif kind == "gate":
            _set_or_clear(
                self.asks, str(data.get("kind")), mark, bool(_WAITING.fullmatch(str(data.get("result"))))
            )
        elif kind == "finding":
            self.findings_without_command += not (
                isinstance(data.get("command"), str) and data["command"].strip()
            )
        elif kind == "lease.acquired" and data:
            expiry = next((data[key] for key in _EXPIRY_KEYS if data.get(key) is not None), None)
            self.leases[str(data.get("resource"))] = Lease(data.get("holder"), mark.line, epoch_of(expiry))
        elif kind == "lease.released" and data:
            held = self.leases.get(str(data.get("resource")))
            if held and held.holder == data.get("holder"):
                del self.leases[str(data.get("resource"))]
            else:
                self._fault("lease-release-by-non-holder", mark.line)


def _set_or_clear(marks: dict[str, Mark], name: str, mark: Mark, is_set: bool) -> None:
    if is_set:
        marks[name] = mark
    else:
        marks.pop(name, None)


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield the lines. One over the limit is passed over unread, and counts as not JSON."""
    if stream.read(3) != b"\xef\xbb\xbf":
        stream.seek(0)
    while line := stream.readline(limits.NOTE_BYTES):
        if len(line) == limits.NOTE_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(limits.NOTE_BYTES)
            line = b"\n"
        yield line


def _decoded(line: bytes) -> Any:
    try:
        return from_json(line, allow_inf_nan=False)
    except ValueError:  # the fast parser also refuses bad UTF-8 and lone surrogates, which JavaScript takes
        try:
            return parse_json(line.decode(errors="replace"))
        except Malformed:
            return _NOT_JSON


@lru_cache(maxsize=1024)
def _is_usable_name(name: str) -> bool:
    visible = not any(unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") for char in name)
    return bool(name) and visible and name == name.strip() and unicodedata.is_normalized("NFC", name)
