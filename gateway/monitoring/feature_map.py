"""Reads feature-map.json, the operator's list of live checks."""

import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.models.findings import MAP_NAME
from memory_doctor import Agent, Finding
from memory_doctor.checks import live as codes
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.code import Code
from memory_doctor.errors import errno_name
from memory_doctor.files import posix
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.parsers import Malformed, dig, is_strings, parse_json, read_document
from memory_doctor.text import printable

_LONGEST_ID = 200


@dataclass(frozen=True)
class Entry:
    id: str
    behaviour: str
    command: tuple[str, ...]
    provenance: tuple[str, ...]


@dataclass
class FeatureMap:
    exists: bool
    entries: list[Entry] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)


def live_finding(code: Code, subject: str, message: str, *, fix: Sequence[str] = (), **more: Any) -> Finding:
    return Finding(
        id=f"{code.name}/{subject}",
        severity=code.severity,
        code=code.name,
        area=code.area,
        message=printable(message),
        subject=subject,
        fix=str(Command.of(*(fix or [PROGRAM, "explain", code.name]))),
        advice=code.advice,
        **more,
    )


def read_feature_map(path: Path, agents: Callable[[], Sequence[Agent]]) -> FeatureMap:
    disk = Disk()
    if disk.look(path).is_missing:
        return FeatureMap(exists=False)
    if refusal := _refusal(disk, path, agents()):
        return FeatureMap(True, faults=[live_finding(codes.MAP_REFUSED, "map", f"{MAP_NAME} {refusal}.")])
    try:
        features = dig(read_document(disk, path, parse_json), "features")
        if not isinstance(features, list):
            raise Malformed("not an object with a `features` list")
    except Malformed as error:
        fault = live_finding(codes.MAP_INVALID, "map", f"{MAP_NAME} is {error}.", line=error.line)
    except OSError as error:
        fault = live_finding(codes.MAP_INVALID, "map", f"{MAP_NAME} cannot be read ({errno_name(error)}).")
    else:
        return _entries(features)
    return FeatureMap(True, faults=[fault])


def _refusal(disk: Disk, path: Path, agents: Sequence[Agent]) -> str | None:
    real = disk.real(path)
    folders = {disk.real(path.parent), os.path.dirname(real)}
    for agent in agents:
        if any(is_within(folder, agent.real_workspace) for folder in folders):
            return f"lies in the workspace of {agent.id}, where that agent can write"
    for place in (real, *folders):
        found = disk.look(place).target
        if found and found.uid not in (0, posix.user_id()):
            return "or its folder belongs to another user"
        if found and found.mode & 0o022 and not (stat.S_ISDIR(found.mode) and found.mode & stat.S_ISVTX):
            return "or its folder is writable by others (mend that with chmod go-w)"
    return None


def _entries(features: list[Any]) -> FeatureMap:
    result, ids = FeatureMap(exists=True), set[str]()
    for number, feature in enumerate(features, start=1):
        if isinstance(feature, dict) and feature.get("live_check") is None:
            continue
        if fault := _entry_fault(feature, ids):
            subject = hashlib.sha256(ascii(feature).encode()).hexdigest()[:10]
            name = f" ({feature['id'][:_LONGEST_ID]})" if isinstance(dig(feature, "id"), str) else ""
            message = f"Entry {number}{name} of {MAP_NAME} {fault}."
            result.faults.append(live_finding(codes.ENTRY_INVALID, subject, message))
        else:
            ids.add(printable(feature["id"]))
            command = tuple(feature["live_check"])
            result.entries.append(
                Entry(printable(feature["id"]), feature["behaviour"], command, _provenance(feature))
            )
    return result


def _entry_fault(feature: Any, earlier_ids: set[str]) -> str | None:
    if not isinstance(feature, dict):
        return "is not an object"
    for key in ("id", "behaviour"):
        if not isinstance(feature.get(key), str) or not feature[key].strip():
            return f"has no `{key}`"
    if len(feature["id"]) > _LONGEST_ID or printable(feature["id"]) in earlier_ids:
        return "has an `id` that is too long or used twice"
    command = feature["live_check"]
    if not command or not is_strings(command):
        return "has a `live_check` that is not a list of strings"
    return None


def _provenance(feature: dict[str, Any]) -> tuple[str, ...]:
    words, ordered, item = (feature.get(key) for key in ("operator_words", "ordered_at", "ledger_item"))
    lines = [f"operator words: {words}"] if words else []
    if ordered:
        lines.append(f"ordered {ordered}" + (f" in {item}" if item else ""))
    elif item:
        lines.append(f"from {item}")
    return tuple(lines)
