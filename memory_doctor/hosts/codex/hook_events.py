"""How Codex calls the doctor's hook. Only the transcript's name tells its input from Claude Code's."""

import os

from memory_doctor.watch.events import HookEvents, Input, message_and_context


def _has_own_transcript(given: Input) -> bool:
    path = given.get("transcript_path", "")  # null in a session that Codex does not save
    return path is None or os.path.basename(str(path)).startswith("rollout-")


def _is_consolidation(given: Input) -> bool:
    """Whether this is the unsaved session in which Codex rewrites its memory folder, unseen."""
    if given.get("transcript_path", "") is not None:
        return False
    state = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
    return os.path.realpath(os.path.dirname(str(given["cwd"]))) == os.path.realpath(state)


EVENTS = HookEvents(
    "SessionStart",
    "Stop",
    message_and_context,
    is_sender=_has_own_transcript,
    is_unattended=_is_consolidation,
)
