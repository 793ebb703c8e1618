"""How Claude Code calls the doctor's hook."""

from memory_doctor.watch.events import HookEvents, message_and_context

EVENTS = HookEvents("SessionStart", "Stop", message_and_context, folder_variable="CLAUDE_PROJECT_DIR")
