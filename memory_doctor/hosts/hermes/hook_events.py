"""How Hermes calls the doctor's hook: through plugin/, which sends a start only before the first turn."""

from memory_doctor.watch.events import HookEvents, for_the_model

EVENTS = HookEvents(
    "pre_llm_call",
    "on_session_end",
    lambda brief, line: {"context": for_the_model(brief, line)},
    relays=True,
    profile_variable="HERMES_HOME",
)
