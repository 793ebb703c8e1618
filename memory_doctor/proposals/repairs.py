"""Decides which creations may be carried out."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor.core.code import Code
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.errors import errno_name
from memory_doctor.files import posix
from memory_doctor.files.access import Access
from memory_doctor.results import Results
from memory_doctor.terms import SEVERITIES, CreateAction, CreationKind

ID_PREFIX = "memory-repair-preview-"


@dataclass(frozen=True, slots=True)
class Repair:
    """One creation, vetted. `real_target` has no link in it: the executor walks to it following none."""

    id: str
    code: Code
    description: str
    target: Path
    real_target: Path
    shown_target: str
    content: Content | None
    # The repair that creates the parent folder, where that does not exist yet.
    parent_id: str | None = None
    blocked: str | None = None
    is_partial: bool = False
    access: Access | None = None
    outcome: str | None = None

    @property
    def action(self) -> CreateAction:
        return "create_file" if self.content else "create_directory"

    @property
    def kind(self) -> CreationKind:
        if self.content is None:
            return "directory"
        if self.content == Content.of(b""):
            return "empty_file"
        if self.is_partial and self.target.suffix == ".md":
            return "recovered_note"
        if self.code.area == "history":
            return "recovered_copy" if self.is_partial else "restored_file"
        return "new_file"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def proposal_id(*parts: object) -> str:
    return ID_PREFIX + digest(*parts)[:12]


def vet_creations(results: Results, problems: Iterable[Problem]) -> dict[Path, Repair]:
    """Turn what the problems ask for into repairs: one per target, parents before children."""
    wanted = _one_per_target(problems)
    _add_missing_parents(results, wanted)
    repairs: dict[Path, Repair] = {}
    for target in sorted(wanted, key=lambda path: path.parts):
        code, creation = wanted[target]
        repairs[target] = _vet(results, code, creation, repairs.get(target.parent))
    return repairs


def _one_per_target(problems: Iterable[Problem]) -> dict[Path, tuple[Code, Creation]]:
    offers = [(problem.code, creation) for problem in problems for creation in problem.creations]
    offers.sort(key=lambda o: (o[1].scaffolding, bool(o[1].blocked), SEVERITIES.index(o[0].severity)))
    chosen: dict[Path, tuple[Code, Creation]] = {}
    for code, creation in offers:
        chosen.setdefault(creation.target, (code, creation))
    return chosen


def _add_missing_parents(results: Results, wanted: dict[Path, tuple[Code, Creation]]) -> None:
    for code, child in list(wanted.values()):
        area = child.area or results.ctx.agent.workspace
        for folder in child.target.parents:
            if not folder.is_relative_to(area) or not results.ctx.disk.look(folder).is_missing:
                break
            parent = Creation(folder, f"Create the {folder.name} directory.", None, area, child.scaffolding)
            if folder not in wanted:
                if not child.blocked:
                    wanted[folder] = (code, parent)
            elif not child.scaffolding and not child.blocked:
                # A folder that is about to hold notes is no empty scaffolding.
                wanted[folder] = (wanted[folder][0], replace(wanted[folder][1], scaffolding=False))


def _vet(results: Results, code: Code, creation: Creation, parent: Repair | None) -> Repair:
    area = creation.area or results.ctx.agent.workspace
    target = creation.target
    inside = target.is_relative_to(area) and ".." not in target.parts
    real_target = Path(results.ctx.disk.real(area), target.relative_to(area)) if inside else target
    content = creation.content
    blocked = (
        creation.blocked
        or (None if inside else "The target lies outside the agent's own folders.")
        or (results.objection_to_scaffolding(target) if creation.scaffolding else None)
        or (parent.blocked if parent else _obstacle(results, target, real_target))
    )
    return Repair(
        id=proposal_id(results.ctx.agent.id, str(real_target), content.sha256 if content else None),
        code=code,
        description=creation.description,
        target=target,
        real_target=real_target,
        shown_target=results.ctx.namer.name(target),
        content=content,
        parent_id=parent.id if parent else None,
        blocked=blocked,
        is_partial=creation.is_partial,
        access=creation.access,
        outcome=creation.outcome,
    )


def _obstacle(results: Results, target: Path, real_target: Path) -> str | None:
    disk = results.ctx.disk
    parent, existing = disk.look(real_target.parent), disk.look(target)
    if disk.real(real_target.parent) != str(real_target.parent):
        return "A folder on the way to the target is a symbolic link."
    if parent.target is None or not parent.is_directory:
        return "The target's parent directory does not exist."
    if existing.exists:
        return "Something already has the target's name, perhaps in another letter case."
    if not existing.is_missing:
        return f"The target's name cannot be looked up ({errno_name(existing.errno)})."
    if not disk.fence.allows(
        str(real_target.parent if target != results.ctx.agent.workspace else real_target)
    ):
        return "The target lies in a folder that is not this agent's to write."
    if not posix.acts_for(parent.target.uid):
        return "Another user owns the parent directory, so the agent could not read what the doctor creates."
    return None
