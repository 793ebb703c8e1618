"""The list of commands, by task. It gives `--help` its order, and says which module has each command."""

import textwrap
from typing import Any

from typer.core import TyperGroup

# For each task, its commands with their modules under `gateway.cli`.
TASKS = {
    "Every day": {"doctor": "doctor", "fix": "fix", "review": "review", "undo": "undo", "setup": "setup"},
    "Understand what an agent knows": {"context": "prompt", "why": "why", "explain": "doctor"},
    "Go back in time": {
        "log": "log",
        "diff": "diff",
        "show": "diff",
        "restore": "restore",
        "snapshot": "history",
        "forget": "history",
    },
    "Teams and CI": {"check": "check"},
    "Run a gateway": {
        "serve": "serve",
        "token": "tokens",
        "repair": "repair",
        "audit": "audit",
        "finding": "findings",
        "session": "sessions",
        "report": "sessions",
        "live": "findings",
        "wiki": "wiki",
    },
    "For a host to run": {"hook": "setup", "mcp": "mcp"},
}
MODULES = {name: module for commands in TASKS.values() for name, module in commands.items()}
# These have subcommands, as in `repair preview`.
GROUPS = frozenset({"repair", "audit", "token", "wiki", "session", "live", "finding"})


def summary_of(command: Any) -> str:
    """The first paragraph of a command's help, on one line."""
    return " ".join(textwrap.dedent(command.help or "").partition("\n\n")[0].split())


class WholeSentences(TyperGroup):
    """Lists commands with whole sentences, which Typer would cut at the end of the line."""

    def sections(self) -> dict[str, list[str]]:
        return {"Commands": list(self.commands)}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in self.sections().items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary_of(self.commands[name])) for name in names])


class ByTask(WholeSentences):
    def sections(self) -> dict[str, list[str]]:
        return {task: list(commands) for task, commands in TASKS.items()}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Put the commands before the options, as they are what a newcomer looks for."""
        self.format_commands(ctx, formatter)
        with formatter.section("Options"):
            formatter.write_dl([row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))])
