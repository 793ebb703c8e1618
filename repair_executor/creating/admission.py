"""Decides whether a request may run against a fresh diagnosis. Nothing here writes."""

import errno
import hashlib
import os
from collections.abc import Sequence

from memory_doctor import Diagnosis
from memory_doctor.errors import InvalidInput, RepairDenied, errno_name
from memory_doctor.proposals.repairs import Repair
from repair_executor import places
from repair_executor.records import Step
from repair_executor.results import RepairRequest


def admit(diagnosis: Diagnosis, request: RepairRequest) -> list[Repair]:
    """Return the repairs to carry out, parents first, or refuse the request."""
    proposals = diagnosis.proposals
    if not request.proposal_ids:
        raise InvalidInput("Select at least one proposal.")
    require_current(request.preview_fingerprint, proposals.fingerprint)
    selection = proposals.select(request.proposal_ids)
    if request.audit_plan_fingerprint not in (None, proposals.plan_fingerprint(selection)):
        message = (
            "That plan is not of this selection. To execute a subset, preview again with its proposalIds."
        )
        raise RepairDenied(message, reason="stale_audit_plan")
    for repair in selection:
        content_of(repair)
        if repair.parent_id is None:
            _require_free_target(repair)
    return selection


def require_current(accepted: str | None, current: str) -> None:
    if accepted not in (None, current):
        raise RepairDenied(
            "The proposals have changed since that preview. Preview again.", reason="stale_preview"
        )


def require_no_selection(request: RepairRequest) -> None:
    if request.proposal_ids:
        raise InvalidInput("A request for every proposal may not select any.")


def content_of(repair: Repair) -> bytes | None:
    """Read the bytes to write, and refuse unless they are those that the fingerprints cover."""
    if repair.content is None:
        return None
    try:
        data = repair.content.read()
    except OSError as error:
        cause = f"cannot be read ({errno_name(error)})"
    else:
        if hashlib.sha256(data).hexdigest() == repair.content.sha256:
            return data
        cause = "has changed or is damaged"
    name = os.path.basename(repair.shown_target)
    raise RepairDenied(
        f"The text to be written to {name} {cause}. Preview again.", reason="source_unavailable"
    )


def plan(selection: Sequence[Repair]) -> list[Step]:
    return [
        Step(
            proposal_id=repair.id,
            action=repair.action,
            target=str(repair.real_target),
            shown_target=repair.shown_target,
            temporary_name=places.temporary_name(),
            sha256=repair.content.sha256 if repair.content else None,
            access=repair.access,
        )
        for repair in selection
    ]


def _require_free_target(repair: Repair) -> None:
    name = os.path.basename(repair.shown_target)
    try:
        with places.parent_of(repair.real_target) as parent:
            taken = places.look(repair.real_target.name, parent) is not None
    except OSError as error:
        reason = "missing_parent" if error.errno == errno.ENOENT else "unsafe_target"
        message = f"The folder for {name} cannot be reached without following a link ({errno_name(error)})."
        raise RepairDenied(message, reason=reason) from None
    if taken:
        raise RepairDenied(
            f"{name} has just been created by someone else. Preview again.", reason="stale_preview"
        )
