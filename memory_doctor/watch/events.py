"""How a host calls the doctor's hook, and in which form it takes the answer.

The hook imports this on every run, so it does without `typing`, `pathlib` and `dataclasses`.
"""

from collections.abc import Callable

from memory_doctor.registry import HOSTS, part_of

Input = dict[str, object]

_LONGEST_ID = 64


class HookEvents:
    """One host's two events, which it sends as a JSON object with `hook_event_name` and `cwd`.

    `output` words what to print at a start, from the model's brief and the user's line. Either may be empty.
    At the end of a turn it is given only a line. A host that `relays` has no channel to the user, so the
    model must pass the line on, and that waits for a start.
    `profile_variable` tells apart agents that can run in one folder, and `is_sender` hosts with one format.
    `folder_variable` names the folder that the conversation started in, where `cwd` moves with the model.
    `is_unattended` knows a job of the host's own, which must not use up what is told only once.
    """

    def __init__(
        self,
        start: str,
        end: str,
        output: Callable[[str, str], object],
        *,
        relays: bool = False,
        profile_variable: str = "",
        folder_variable: str = "",
        is_sender: Callable[[Input], bool] = lambda given: True,
        is_unattended: Callable[[Input], bool] = lambda given: False,
    ) -> None:
        self.start, self.end, self.output, self.relays = start, end, output, relays
        self.profile_variable, self.folder_variable = profile_variable, folder_variable
        self.is_sender, self.is_unattended = is_sender, is_unattended

    def includes(self, given: Input) -> bool:
        return given.get("hook_event_name") in (self.start, self.end) and isinstance(given.get("cwd"), str)


def events_of(kind: str) -> HookEvents | None:
    return getattr(part_of(kind, "hook_events"), "EVENTS", None)


def sender_of(given: Input) -> str:
    """The kind of the host that sent this input, or an empty string."""
    senders = (k for k in HOSTS if (each := events_of(k)) and each.includes(given) and each.is_sender(given))
    return next(senders, "")


def conversation_id(given: Input) -> str:
    """The host's id of the conversation if it is a short plain token, since it is stored and shown."""
    token = given.get("session_id")
    if not isinstance(token, str) or len(token) > _LONGEST_ID or not token.isascii():
        return ""
    return token if all(char.isalnum() or char in "-_" for char in token) else ""


def message_and_context(brief: str, line: str) -> object:
    """The answer to `SessionStart`, or without a brief to `Stop`. Some hosts drop one with any other key."""
    said: dict[str, object] = {"systemMessage": line} if line else {}
    if brief:
        said["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": brief}
    return said


def for_the_model(brief: str, line: str) -> str:
    """The brief, with the user's line if that is due, for a host that `relays`."""
    opening = brief or "Memory Doctor has a notice for the user."
    return f"{opening}\nPass this on to the user: {line}" if line else brief
