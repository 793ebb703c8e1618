"""An agent that has gone, and how a workspace that is missing or emptied is put back."""

from pathlib import Path

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Creation, Problem
from memory_doctor.text import counted

AGENT_MISSING = declare(
    "history.agent_missing",
    "warn",
    "An agent whose notes a snapshot recorded is no longer found, and its folder is missing or emptied. "
    "After 30 days this becomes info, and the notes can still be restored.",
    "If the folder is on a disk that is not mounted, mount it: restoring would put the notes on the disk "
    "underneath. Otherwise restore them with `memory-doctor fix ID`. If the agent was meant to go, accept "
    "that with `memory-doctor finding verdict ID dismissed`.",
    curable=lambda problem: any(not creation.blocked for creation in problem.creations),
)

MOUNT_FIRST = "If it is on a disk that is not mounted, mount that instead of restoring."
UNMOUNTED = (
    "The workspace was on a disk that is not mounted now. Mount it, or if it has gone for good, create the "
    "workspace's folder yourself and preview again."
)


def agent_missing(
    workspace: Path, files: int, restorable: int, creations: tuple[Creation, ...], *, is_settled: bool
) -> Problem:
    """Report an agent that has gone. `is_settled` says that this is old news, or was accepted."""
    message = (
        f"This agent has gone, with {counted(files, 'file')}, of which {restorable:,} can be restored. "
        f"Its folder is missing or emptied. {MOUNT_FIRST}"
    )
    code = AGENT_MISSING.as_info() if is_settled else AGENT_MISSING
    return Problem(code, message, workspace, creations=creations)
