"""Examines the YAML files of a .tyran folder: its config, its policies and its knowledge."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Unread
from memory_doctor.errors import errno_name
from memory_doctor.files.parsers import Malformed, read_document
from memory_doctor.hosts.tyran import schemas
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.plain_yaml import parse_plain_yaml
from memory_doctor.hosts.tyran.policy import check_policy

M = TypeVar("M", bound=BaseModel)

_BRIEF_CHARACTERS = 4000
# The signs around an entry's fields in a brief, and around its `applies_to`.
_ROW_SIGNS, _SCOPE_SIGNS = 15, 15


def examine_config(ctx: CheckContext) -> Checking[None]:
    path = ctx.agent.workspace / "config.yaml"
    if ctx.disk.look(path).is_missing:
        yield problem("config-missing", path)
    elif config := (yield from _read(ctx, "config", path, schemas.Config)):
        if relaxed := list(config.boundaries.relaxed()):
            yield problem("boundaries-relaxed", path, f"These boundaries are relaxed: {', '.join(relaxed)}.")
        if "boundaries" not in config.model_fields_set:
            yield problem("boundaries-absent", path)


def examine_policies(ctx: CheckContext) -> Checking[None]:
    folder = ctx.agent.workspace / "policies"
    paths = yield from _yaml_files(ctx, folder)
    if paths == []:
        yield problem("policy-missing", folder)
    for path in paths or ():
        if policy := (yield from _read(ctx, "policy", path, schemas.Policy)):
            yield from check_policy(path, policy)


def examine_knowledge(ctx: CheckContext) -> Checking[int]:
    """Check each knowledge file and all of them together. Returns the number of entries."""
    folder = ctx.agent.workspace / "knowledge"
    paths = yield from _yaml_files(ctx, folder)
    files = {}
    for path in paths or ():
        if knowledge := (yield from _read(ctx, "knowledge", path, schemas.Knowledge, bears_on=(folder,))):
            files[path] = knowledge
    yield from _check_knowledge(folder, files)
    return sum(len(knowledge.entries) for knowledge in files.values())


def _yaml_files(ctx: CheckContext, folder: Path) -> Checking[list[Path] | None]:
    """List a folder's YAML files. One that cannot be listed is reported, and gives None."""
    entry, name = ctx.disk.look(folder), folder.name
    try:
        names = sorted(ctx.disk.names(folder)) if not entry.is_missing else []
    except OSError as error:
        fault = "not-a-directory" if entry.target and not entry.is_directory else "unreadable"
        yield problem(f"{name}-{fault}", folder, f"{name} cannot be listed ({errno_name(error)}).")
        yield Unread(folder)
        return None
    return [folder / file for file in names if file.endswith((".yaml", ".yml"))]


def _read(
    ctx: CheckContext, kind: str, path: Path, model: type[M], bears_on: tuple[Path, ...] = ()
) -> Checking[M | None]:
    """Read a file into its model. One that cannot be read or does not fit is reported, and gives None."""
    try:
        return model.model_validate(read_document(ctx.disk, path, parse_plain_yaml))
    except IsADirectoryError:
        yield problem(f"{kind}-invalid", path, f"{path.name} is a directory.")
    except OSError as error:
        yield problem(f"{kind}-unreadable", path, f"{path.name} cannot be read ({errno_name(error)}).")
    except Malformed as error:
        yield problem(f"{kind}-invalid", path, f"{path.name} is {error}.", error.line)
    except ValidationError as error:
        for where, what in schemas.field_faults(error).items():
            yield problem(f"{kind}-invalid", path, f"{where}: {what}.", subject=where)
    yield Unread(path, bears_on)
    return None


def _check_knowledge(folder: Path, files: Mapping[Path, schemas.Knowledge]) -> Iterator[Problem]:
    usable: dict[str, schemas.Entry] = {}
    for path, knowledge in files.items():
        refusals = list(_refusals(path, knowledge))
        yield from refusals
        if refusals:
            continue
        numbered = {f"entries[{number}]": entry for number, entry in enumerate(knowledge.entries)}
        for where, entry in numbered.items():
            if len(entry.text) > _BRIEF_CHARACTERS:
                detail = (
                    f"{where} holds {len(entry.text):,} characters, and a whole brief {_BRIEF_CHARACTERS:,}."
                )
                yield problem("knowledge-entry-oversized", path, detail, key=entry.id)
            if entry.id in usable:
                yield problem(
                    "knowledge-duplicate-id", path, f"{where} has an id of an earlier file.", key=entry.id
                )
        if not any(entry.id in usable for entry in knowledge.entries):
            usable |= {entry.id: entry for entry in knowledge.entries}
    yield from _reach(folder, list(usable.values()))


def _refusals(path: Path, knowledge: schemas.Knowledge) -> Iterator[Problem]:
    seen = set()
    for number, entry in enumerate(knowledge.entries):
        where = f"entries[{number}]"
        if entry.id in seen:
            yield problem("knowledge-invalid", path, f"{where}.id is used twice in this file.", subject=where)
        if entry.id in entry.superseded:
            yield problem(
                "knowledge-invalid", path, f"{where}.supersedes names the entry itself.", subject=where
            )
        seen.add(entry.id)


def _reach(folder: Path, entries: list[schemas.Entry]) -> Iterator[Problem]:
    retired = {old for entry in entries for old in entry.superseded}
    live = sorted(
        (entry for entry in entries if entry.id not in retired), key=lambda entry: -entry.confidence
    )
    fitting = max(1, sum(total <= _BRIEF_CHARACTERS for total in accumulate(map(_cost, live))))
    if fitting < len(live):
        detail = f"Only {fitting:,} of {len(live):,} live entries fit in one brief."
        yield problem("knowledge-store-unreachable", folder, detail)


def _cost(entry: schemas.Entry) -> int:
    fields = (entry.id, entry.kind, f"{entry.confidence:g}", " ".join(entry.text.split()))
    scope = _SCOPE_SIGNS + sum(len(str(glob)) + 2 for glob in entry.applies_to) if entry.applies_to else 0
    return _ROW_SIGNS + sum(map(len, fields)) + scope
