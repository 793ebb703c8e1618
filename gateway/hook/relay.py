"""Words the hook's answer for a host that has no channel to the user, where the model must pass it on."""

_ALREADY_TOLD = (
    "The user was told of this within the last day, so bring it up only where it bears on their request."
)


def for_the_model(brief: str, line: str) -> str:
    """The brief, with the user's line if that is due."""
    opening = brief or "Memory Doctor has a notice for the user."
    return f"{opening}\nPass this on to the user: {line}" if line else f"{opening}\n{_ALREADY_TOLD}"
