"""Finds the command in a command line, and the modules that must be imported to run it."""

import os

# The module of each command, by its name. A group has subcommands, as in `repair preview`.
_SINGLE_COMMANDS = {
    "doctor": "doctor",
    "explain": "doctor",
    "setup": "setup",
    "fix": "fix",
    "context": "prompt",
    "why": "why",
    "serve": "serve",
    "hook": "hook",
    "snapshot": "history",
    "log": "log",
    "diff": "diff",
    "show": "diff",
    "restore": "restore",
    "forget": "history",
    "report": "sessions",
}
_GROUPS = {
    "repair": "repair",
    "audit": "audit",
    "token": "tokens",
    "wiki": "wiki",
    "session": "sessions",
    "live": "findings",
    "finding": "findings",
}
_MODULES = _SINGLE_COMMANDS | _GROUPS


def command_first(arguments: list[str]) -> list[str]:
    """Move shared flags from before the command's name to after it. With no command, add `doctor`."""
    if arguments[:1] in (["--help"], ["--version"]):
        return arguments
    flags, rest = _split_shared_flags(arguments)
    if not rest or rest[0] not in _MODULES or (flags and _starts_with_folders(rest)):
        is_unknown_command = bool(arguments) and not arguments[0].startswith("-")
        return arguments if is_unknown_command else ["doctor", *arguments]
    name, *rest = rest
    if name not in _GROUPS:
        return [name, *flags, *rest]
    more_flags, rest = _split_shared_flags(rest)
    if not rest or rest[0].startswith("-"):  # no subcommand, so the group shows its help
        return [name, *rest]
    return [name, rest[0], *flags, *more_flags, *rest[1:]]


def modules_for(first_argument: str) -> list[str]:
    """Name the modules of `gateway.cli` to import: one for a command, all for the help or a mistake."""
    if first_argument == "--version":
        return []
    return (
        [_MODULES[first_argument]] if first_argument in _MODULES else list(dict.fromkeys(_MODULES.values()))
    )


def _split_shared_flags(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Split the arguments after the shared flags, with their values, that they start with."""
    from gateway.cli.scope import SCOPE_FLAGS  # it loads pydantic, which `--version` must not

    end = 0
    while end < len(arguments):
        if arguments[end] in SCOPE_FLAGS:
            end += 2
        elif arguments[end] == "--json" or arguments[end].partition("=")[0] in SCOPE_FLAGS:
            end += 1
        else:
            break
    return arguments[:end], arguments[end:]


def _starts_with_folders(words: list[str]) -> bool:
    """Whether the words are folders for `doctor`, as in `--json wiki` where a folder is named `wiki`."""
    return all(os.path.isdir(word) for word in words[:2] if not word.startswith("-"))
