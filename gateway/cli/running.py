"""Finds the command in a command line and runs it. It is the one place where errors become exit codes."""

import gc
import importlib
import io
import os
import signal
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from gateway.cli import progress
from gateway.cli.contents import GROUPS, MODULES, ByTask
from gateway.cli.output import EXIT_FAULT, EXIT_USAGE, say, warn
from memory_doctor import __version__
from memory_doctor.errors import Busy, Denied, DoctorError
from memory_doctor.text import printable

# Imports and scans make many objects and next to no cycles, so the default of 700 only costs time.
_ALLOCATIONS_PER_COLLECTION = 1_000_000
# A server must not let as much garbage gather as a command that ends within seconds.
_ALLOCATIONS_WHILE_SERVING = 50_000

# A shell sets this when it asks what could come next, and gives the words so far in one of the others.
_COMPLETING = "_MEMORY_DOCTOR_COMPLETE"
_WORDS_SO_FAR = ("COMP_WORDS", "_TYPER_COMPLETE_ARGS")
_SERVERS = ("serve", "mcp")
_OWN_FLAGS = ("--help", "--version", "--install-completion", "--show-completion")


def run_command() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # SIGTERM is raised as an exception, so that a live check is ended and a session marked cancelled.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        _run(_being_completed() if _COMPLETING in os.environ else command_first(sys.argv[1:]))
    finally:
        gc.freeze()  # spares the interpreter a last collection of everything


def _being_completed() -> list[str]:
    """The command whose arguments a shell wants completed, as only its module need be imported."""
    words = next((os.environ[name] for name in _WORDS_SO_FAR if name in os.environ), "").split()
    return words[1:2] if words[2:] else ["--help"]


def _run(arguments: list[str]) -> None:
    """Run the command, importing only its own module, and turn an error into an exit code."""
    if arguments[0] in _SERVERS:
        gc.set_threshold(_ALLOCATIONS_WHILE_SERVING)
    app = app_for(arguments[0])
    # While a shell completes, the line of progress would erase the command that is being typed.
    is_silent = arguments[0] in _SERVERS or _COMPLETING in os.environ
    try:
        try:
            with nullcontext() if is_silent else progress.shown():
                app(arguments, prog_name="memory-doctor")
        finally:
            _flush_output()
    except (Denied, Busy) as error:
        warn(f"memory-doctor: {printable(str(error))} ({error.reason})")
        sys.exit(EXIT_FAULT)
    except (DoctorError, OSError) as error:
        warn(f"memory-doctor: {printable(str(error))}")
        sys.exit(EXIT_USAGE)


def app_for(first_argument: str) -> typer.Typer:
    """The program with the commands that a line needs: all of them for `--help`."""
    app = typer.Typer(
        cls=ByTask,
        add_completion=first_argument in _OWN_FLAGS or _COMPLETING in os.environ,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_root)
    for module in _modules_for(first_argument):
        app.add_typer(importlib.import_module(f"gateway.cli.{module}").commands)
    return app


def _flush_output() -> None:
    """Write what is still buffered. A reader that has had enough, as `head` does, is no failure."""
    try:
        sys.stdout.flush()
    except OSError as error:
        # Otherwise the interpreter would try again as it exits, and print the exception.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"memory-doctor {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find and cure faults in the memory and instructions of AI agents.

    With no command, `doctor` runs. `memory-doctor COMMAND --help` says more about a command.
    """


def command_first(arguments: list[str]) -> list[str]:
    """Move shared flags from before the command's name to after it. With no command, add `doctor`."""
    if arguments and arguments[0] in _OWN_FLAGS:
        return arguments
    flags, rest = _split_shared_flags(arguments)
    if not rest or rest[0] not in MODULES or (flags and _starts_with_folders(rest)):
        is_unknown_command = bool(arguments) and not arguments[0].startswith("-")
        return arguments if is_unknown_command else ["doctor", *arguments]
    name, *rest = rest
    if name not in GROUPS:
        return [name, *flags, *rest]
    more_flags, rest = _split_shared_flags(rest)
    if not rest or rest[0].startswith("-"):  # no subcommand, so the group shows its help
        return [name, *rest]
    return [name, rest[0], *flags, *more_flags, *rest[1:]]


def _modules_for(first_argument: str) -> list[str]:
    """Name the modules of `gateway.cli` to import: one for a command, all for the help or a mistake."""
    if first_argument in _OWN_FLAGS[1:]:
        return []
    return [MODULES[first_argument]] if first_argument in MODULES else list(dict.fromkeys(MODULES.values()))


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
