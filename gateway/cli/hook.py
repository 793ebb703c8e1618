"""`hook`, as the list of commands shows it. `main` runs it without loading the command line."""

import typer

from gateway.cli.scope import Scope, command, group
from gateway.hook.main import main

commands = group()


@command(commands, "hook")
def hook(
    scope: Scope,
    host: str = typer.Option("", metavar="KIND", help="The calling host. By default its input tells."),
) -> None:
    """For a host to call, with its JSON on standard input: take a snapshot, and report any fault."""
    main(["--host", host, *scope.flags()])
