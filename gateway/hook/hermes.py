"""The input and output of the doctor's plugin for Hermes."""

import json
import os

from gateway.hook.call import Event
from gateway.hook.relay import for_the_model

# The plugin sends the first only at a conversation's start.
_IS_START = {"pre_llm_call": True, "on_session_end": False}


def recognises(given: dict[str, object]) -> bool:
    return str(given.get("hook_event_name")) in _IS_START


def event_of(given: dict[str, object]) -> Event | None:
    name, folder = str(given.get("hook_event_name")), given.get("cwd")
    profile = os.environ.get("HERMES_HOME", "")
    return Event(_IS_START[name], folder, profile) if name in _IS_START and isinstance(folder, str) else None


def output(brief: str, line: str) -> str:
    return json.dumps({"context": for_the_model(brief, line)})
