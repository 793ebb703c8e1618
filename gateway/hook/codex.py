"""Codex's hook input and output, which have Claude Code's shape. Codex drops output with any other key."""

import os

from gateway.hook import claude_code
from gateway.hook.claude_code import event_of, output

__all__ = ["event_of", "output", "recognises"]


def recognises(given: dict[str, object]) -> bool:
    """Tell Codex by its transcript's name, which is null in a session that it does not save."""
    transcript = given.get("transcript_path", "")
    is_rollout = transcript is None or os.path.basename(str(transcript)).startswith("rollout-")
    return claude_code.recognises(given) and is_rollout
