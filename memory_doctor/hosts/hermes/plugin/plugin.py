"""Memory Doctor's plugin for Hermes, written by `memory-doctor setup`. It runs the command in hook.json."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
SECONDS = 5


def register(context: Any) -> None:
    context.register_hook("pre_llm_call", before_turn)
    # Despite its name, Hermes fires this at the end of every turn.
    context.register_hook("on_session_end", after_turn)


def before_turn(is_first_turn: bool = False, platform: str = "", **_: Any) -> Any:
    return run_hook("pre_llm_call") if is_first_turn and platform != "subagent" else None


def after_turn(session_id: object = None, **_: Any) -> None:
    run_hook("on_session_end", str(session_id or ""))


def run_hook(event: str, session_id: str = "") -> Any:
    """The hook's answer, or None if it has none or fails. No text of the conversation is passed on."""
    try:
        folder = os.environ.get("TERMINAL_CWD") or os.getcwd()
        message = {"hook_event_name": event, "cwd": folder, "session_id": session_id}
        done = subprocess.run(
            json.loads((FOLDER / "hook.json").read_bytes())["command"],
            input=json.dumps(message).encode(),
            # Each profile has its own copy of this plugin, and one gateway can serve several profiles.
            env={**os.environ, "HERMES_HOME": str(FOLDER.parent.parent)},
            capture_output=True,
            timeout=SECONDS,
        )
        return json.loads(done.stdout)
    except (OSError, ValueError, KeyError, subprocess.TimeoutExpired):
        return None
