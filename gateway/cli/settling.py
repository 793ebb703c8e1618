"""Settles what was interrupted, so that a command that edits starts from files that stay as they are."""

from gateway.cli.output import warn
from gateway.editing.apply import recover
from gateway.service import Service


def settle(service: Service) -> bool:
    """Finish or take back each interrupted edit or repair, and say so. Return whether there was one."""
    settled = recover(service)
    for execution_id in settled:
        warn(f"The edit or repair {execution_id} was interrupted, and has now been settled.")
    return bool(settled)
