"""How Codex calls the doctor's hook. Only the transcript's name tells its input from Claude Code's."""

import os

from memory_doctor.watch.events import HookEvents, Input, message_and_context


def _has_own_transcript(given: Input) -> bool:
    path = given.get("transcript_path", "")  # null in a session that Codex does not save
    return path is None or os.path.basename(str(path)).startswith("rollout-")


EVENTS = HookEvents("SessionStart", "Stop", message_and_context, is_sender=_has_own_transcript)
