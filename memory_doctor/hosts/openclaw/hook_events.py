"""How OpenClaw calls the doctor's hook: through plugin/, which sends a start only before the first turn."""

from memory_doctor.watch.events import HookEvents, for_the_model

EVENTS = HookEvents(
    "before_prompt_build",
    "agent_end",
    lambda brief, line: {"prependContext": for_the_model(brief, line)},
    relays=True,
)
