"""Hermes Agent: two small stores of entries, which refuse saves once they are full."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.checks.config import config_problem
from memory_doctor.checks.content import repeated_block_problem
from memory_doctor.checks.load import DISABLED
from memory_doctor.checks.plugins import PLUGIN_UNAVAILABLE
from memory_doctor.core.agent import Agent
from memory_doctor.core.code import declare
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source, other_notes
from memory_doctor.environment import Environment
from memory_doctor.examine import layouts
from memory_doctor.examine.facts import Facts
from memory_doctor.examine.host import Host
from memory_doctor.examine.steps import (
    Blocked,
    Checking,
    Skipped,
    Steps,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.models.inventory import MemoryPlugin, MemoryRoot
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.documents import Malformed, dig, parse_yaml, read_document
from memory_doctor.scan.note_facts import repeated_block
from memory_doctor.scan.notes import Note, note_text, read_note
from memory_doctor.text import printable

KIND = "hermes"
ENTRY_FORMAT = declare(
    "content.entry_format",
    "warn",
    "Hermes refuses to replace or remove entries in this store: its layout is not the one that Hermes "
    "writes, or one entry is longer than the whole limit.",
    "Separate the entries by a line with only §, with no blank line around it, and split an overlong entry.",
)

_DELIMITER = "\n§\n"
_STORE_FILE = re.compile(r"(?:MEMORY|USER)\.md(?:\.lock|\.bak\.\d+)?|\..*")


class _Store(NamedTuple):
    name: str
    switch: str
    limit_key: str
    default_limit: int


_USER = _Store("USER.md", "user_profile_enabled", "user_char_limit", 1375)
_STORES = (_Store("MEMORY.md", "memory_enabled", "memory_char_limit", 2200), _USER)


def _root(environment: Environment) -> Path:
    home = environment.path_in("HERMES_HOME") or environment.home / ".hermes"
    return home.parent.parent if home.parent.name == "profiles" else home


def _agent(agent_id: str, home: Path) -> Agent:
    return Agent(agent_id, KIND, home / "memories", home, transcripts=(home / "sessions",))


def _discover(environment: Environment, disk: Disk) -> list[Agent]:
    root = _root(environment)
    profiles = {name: root / "profiles" / name for name in sorted(disk.names_or_none(root / "profiles"))}
    homes = {"default": root} | {name: home for name, home in profiles.items() if name != "default"}
    return [_agent(f"{KIND}:{name}", home) for name, home in homes.items() if disk.look(home).is_directory]


def _is_home(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    stores = disk.names_or_none(folder / "memories") & {store.name for store in _STORES}
    return bool(stores) or {"memories", "config.yaml"} <= names or folder.name == ".hermes"


def _recognises(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    if _is_home(folder, disk) or (folder.name == "memories" and _is_home(folder.parent, disk)):
        return True
    texts = [_bytes_of(folder / store.name, disk) for store in _STORES]
    if "AGENTS.md" not in names and any(_DELIMITER.encode() in text for text in texts):
        return True
    has_headings = any(text.lstrip(b"\xef\xbb\xbf").startswith(b"#") for text in texts)
    return "USER.md" in names and all(map(_STORE_FILE.fullmatch, names)) and not has_headings


def _bytes_of(path: Path, disk: Disk) -> bytes:
    with suppress(OSError):
        return disk.read(path).replace(b"\r\n", b"\n")
    return b""


def _at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[Agent]:
    home = folder.parent if folder.name == "memories" else folder
    if disk.look(home / "config.yaml").exists or home.name == ".hermes":
        return [_agent(name, home)]
    return [Agent(name, KIND, folder / "memories" if _is_home(folder, disk) else folder)]


def _examine(visit: Visit) -> Facts:
    steps = Steps(visit.disk)
    config = steps.run("config", _read_config, visit)
    layout = steps.run("paths", _examine_folder, visit)
    files = {store: layouts.read_memory_file(visit, store.name, lambda entry: True) for store in _STORES}
    memory = _memory(layout.memory, files[_USER].note) if layout and layout.memory else None
    stores = steps.run("load", _examine_stores, visit, memory, files, config)
    plugin = steps.run("provider", _check_provider, visit, config) if config is not None else None
    if layout is None or memory is None:
        return Facts(steps.done(), sections={"memory_plugin": plugin})
    sources = [*_soul(visit), *(stores or ())]
    sources += other_notes(
        memory.tree.notes, sources, "never", "not checked" if stores is None else "wrong place"
    )
    roots = (*layout.roots, MemoryRoot(id=_USER.name, **files[_USER].place.fields()))
    return Facts(steps.done(), sources, memory, roots, {"memory_plugin": plugin})


def _examine_folder(visit: Visit) -> Checking[layouts.FlatLayout]:
    layout = yield from layouts.examine_flat_layout(visit)
    yield from layouts.check_index_exists(layout)
    yield from layouts.check_started(visit, layout)
    return layout


def _memory(found: Memory, user: Note | None) -> Memory:
    """The folder's notes, with a linked USER.md too, which the host follows and a walk does not."""
    linked = [user] if user and user.linked else []
    return replace(found, tree=replace(found.tree, notes=[*found.tree.notes, *linked]), entry_separator="§")


def _soul(visit: Visit) -> list[Source]:
    home = visit.agent.state_folder
    soul = home and read_note(visit.disk, visit.disk.look(home / "SOUL.md"), visit.agent.workspace)
    return [Source.of(soul, "instructions", "loaded")] if soul else []


def _config_path(visit: Visit) -> Path:
    if visit.agent.state_folder is None:
        raise Skipped("the host's config is not beside it")
    return visit.agent.state_folder / "config.yaml"


def _read_config(visit: Visit) -> Checking[dict[str, Any] | None]:
    path = _config_path(visit)
    try:
        document = (
            {} if visit.disk.look(path).is_missing else read_document(visit.disk, path, parse_yaml) or {}
        )
        if not isinstance(document, dict) or not isinstance(document.get("memory"), dict | None):
            raise Malformed("of the wrong shape: it and its `memory` must be mappings")
    except (Malformed, OSError) as error:
        yield config_problem(path, error)
        return None
    return document


def _examine_stores(
    visit: Visit,
    memory: Memory | None,
    files: dict[_Store, layouts.MemoryFile],
    config: dict[str, Any] | None,
) -> Checking[list[Source]]:
    if memory is None:
        raise Skipped("the memories folder cannot be entered")
    for note in memory.tree.notes:
        yield from _check_repeats(visit, note)
    if config is None and visit.agent.state_folder:
        raise Blocked("the config, which holds the limits, cannot be used")
    sources = []
    for store, file in files.items():
        sources.append((yield from _examine_store(visit, store, file, config)))
    return list(filter(None, sources))


def _examine_store(
    visit: Visit, store: _Store, file: layouts.MemoryFile, config: dict[str, Any] | None
) -> Checking[Source | None]:
    place, note = file
    if config is not None and (setting := _switched_off_by(config, store)):
        if note and note.is_filled:
            message = f"{setting}, so {store.name} is not kept up."
            yield Problem(DISABLED, message, _config_path(visit), subject=store.name)
        return note and Source.of(note, "index", "never", "switched off")
    limit = dig(config, "memory", store.limit_key)
    limit = int(limit) if str(limit).isdecimal() and 0 < len(str(limit)) < 12 else store.default_limit
    if note and note.facts:
        text = _text_of(visit, note)
        entries = [entry.strip() for entry in text.split(_DELIMITER) if entry.strip()]
        size = len(_DELIMITER.join(dict.fromkeys(entries)))
        yield from _check_entries(note.path, text, entries, limit)
        load = Load(place.path, "codepoints", size, limit, size, store.limit_key, config is None)
        return Source.measured(load, "index", note)
    if place.entry.exists and not place.entry.is_file and store is _USER:
        refusal = "it is not a regular file"
        load = Load(place.path, "codepoints", 0, limit, 0, store.limit_key, refusal=refusal)
        return Source.measured(load, "index", None)
    return note and Source.of(note, "index", "never", "not checked")


def _text_of(visit: Visit, note: Note) -> str:
    """The note as Hermes reads it: in text mode, so every kind of line end is one character."""
    return re.sub(r"\r\n?", "\n", note_text(visit.disk, note).removeprefix("\ufeff"))


def _check_repeats(visit: Visit, note: Note) -> Iterator[Problem]:
    """Report a repeated entry, which the shared check misses since it splits at blank lines only."""
    if note.facts is None or (note.facts.flaws and note.facts.flaws.repeated):
        return
    if line := repeated_block(_text_of(visit, note).replace(_DELIMITER, "\n\n").encode()):
        yield repeated_block_problem(note.path, line)


def _switched_off_by(config: dict[str, Any], store: _Store) -> str | None:
    if dig(config, "memory", store.switch) is False:
        return f"memory.{store.switch} is false"
    toolsets = dig(config, "agent", "disabled_toolsets")
    return (
        "agent.disabled_toolsets holds memory"
        if isinstance(toolsets, list) and "memory" in toolsets
        else None
    )


def _check_entries(path: str, text: str, entries: list[str], limit: int) -> Iterator[Problem]:
    rejoined = _DELIMITER.join(entries)
    if text.strip() != rejoined:
        pairs = enumerate(zip(text.lstrip(), rejoined, strict=False))
        offset = next((at for at, (left, right) in pairs if left != right), len(rejoined))
        line = text.count("\n", 0, offset + len(text) - len(text.lstrip())) + 1
        yield Problem(
            ENTRY_FORMAT, "Hermes would write this store differently, so it refuses edits.", path, line
        )
    elif overlong := next((entry for entry in entries if len(entry) > limit), None):
        line = text.count("\n", 0, text.index(overlong)) + 1
        yield Problem(
            ENTRY_FORMAT, "One entry is over the store's limit, so Hermes refuses edits.", path, line
        )


def _check_provider(visit: Visit, config: dict[str, Any]) -> Checking[MemoryPlugin | None]:
    provider, path = dig(config, "memory", "provider"), _config_path(visit)
    if not isinstance(provider, str) or not provider.strip():
        return None
    folders = [visit.disk.look(path.parent / "plugins" / part / provider) for part in ("", "memory")]
    denied = dig(config, "plugins", "disabled")
    reason = None
    if isinstance(denied, list) and provider in denied:
        reason = "it is in plugins.disabled"
    elif any(entry.is_link for entry in folders) and not any(entry.target for entry in folders):
        reason = "its folder is a link that leads nowhere"
    shown = printable(provider[:100])
    if reason:
        yield Problem(
            PLUGIN_UNAVAILABLE, f"The memory provider {shown} cannot run: {reason}.", path, subject=shown
        )
    return MemoryPlugin(configured_slot=shown, enabled=reason is None, reason=reason)


HOST = Host(
    KIND,
    recognises=_recognises,
    at_path=_at_path,
    examine=_examine,
    discover=_discover,
    looks_in=lambda environment: [_root(environment)],
)
