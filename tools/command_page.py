"""Writes docs/reference/commands.md from the command line's own definitions."""

import inspect
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import typer

from gateway.cli.contents import TASKS
from gateway.cli.running import app_for

_INTRO = """# Commands

With no command, `memory-doctor` runs `doctor`. [The command line](cli.md) says how agents, files and times
are named, and has the JSON and the exit codes. `make generate` writes this page.

## Shared flags

These may stand before or after the command's name. Each command below lists those that it takes, except for
`--config`, `--state-dir` and `--gateway`, which all take.
"""
_TAKEN_BY_ALL = ("--config", "--state-dir", "--gateway")
_SHARED = ("--agent", "--path", "--kind", "--url", "--json", *_TAKEN_BY_ALL)


def root_command() -> Any:
    """The whole tree of commands, as Typer builds it."""
    return typer.main.get_command(app_for("--help"))


def commands_page() -> str:
    root = root_command()
    of_doctor = {flag.opts[0]: flag for flag in root.commands["doctor"].params}
    shared = [of_doctor[name] for name in _SHARED]
    blocks = [_INTRO.strip(), _table(shared), "These stand alone:", _table(root.params)]
    for task, names in TASKS.items():
        blocks.append(f"## {task}")
        for name in names:
            blocks += _sections(name, root.commands[name], {_row(flag) for flag in shared})
    return "\n\n".join(blocks) + "\n"


def _sections(name: str, command: Any, shared_rows: set[str]) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, subcommand in command.commands.items():
            yield from _sections(f"{name} {word}", subcommand, shared_rows)
        return
    shown = [each for each in command.params if not each.hidden]
    own = [each for each in shown if _row(each) not in shared_rows]
    listed = [each.opts[0] for each in shown if each not in own and each.opts[0] not in _TAKEN_BY_ALL]
    yield f"### {name}"
    yield " ".join(inspect.cleandoc(command.help).split())
    if own:
        yield _table(own)
    if listed:
        yield "Shared flags: " + ", ".join(f"`{flag}`" for flag in listed) + "."


def _table(parameters: list[Any]) -> str:
    return "\n".join(["| Argument or flag | Meaning |", "|---|---|", *map(_row, parameters)])


def _row(parameter: Any) -> str:
    notes = [parameter.help]
    if parameter.required:
        notes.append("Required.")
    elif parameter.default:
        notes.append(f"Default: `{parameter.default}`.")
    if parameter.envvar:
        notes.append(f"Variable: `{parameter.envvar}`.")
    usage = _usage(parameter).replace("|", r"\|")
    return f"| `{usage}` | {' '.join(filter(None, notes))} |"


def _usage(parameter: Any) -> str:
    annotation = parameter.type_descriptor.annotation
    choices = "|".join(get_args(annotation)) if get_origin(annotation) is Literal else ""
    value: str = parameter.metavar or choices or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    flags = ", ".join(sorted(parameter.opts, key=len))
    return flags if parameter.is_flag else f"{flags} {value}"
