"""How Claude Code calls the doctor's hook."""

from memory_doctor.watch.events import HookEvents, session_start_output

EVENTS = HookEvents("SessionStart", "Stop", session_start_output)
