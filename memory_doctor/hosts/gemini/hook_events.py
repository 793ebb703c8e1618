"""How Gemini CLI calls the doctor's hook. Its input has a timestamp, which Claude Code's lacks."""

from memory_doctor.watch.events import HookEvents, message_and_context

EVENTS = HookEvents(
    "SessionStart", "AfterAgent", message_and_context, is_sender=lambda given: "timestamp" in given
)
