"""Whether the doctor's own hook can fire. Each host finds its registration, and this judges it."""

import re
from pathlib import Path
from typing import NamedTuple

from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.files.parsers import Malformed, dig, is_strings, parse_json5, read_document

WATCH_BROKEN = declare(
    "hooks.watch_broken",
    "warn",
    "Memory Doctor's own hook is registered with this host but cannot fire, so it takes no snapshots and "
    "tells nobody of a fault.",
    "Run `memory-doctor setup` to register it again, or `memory-doctor setup --remove` to stop watching.",
    review="review_config",
)
# The line that `setup` registers, and the `hook` command as a user may write it.
_OWN_COMMAND = re.compile(
    r"from gateway\.hook\.main import main"
    r"""|(?:(?<![^\s/'"])memory-doctor['"]?|\s-m gateway) +hook(?![^\s'";&|)])"""
)

PLUGIN = "memory-doctor"
COMMAND_FILE = "hook.json"


class Watch(NamedTuple):
    """The state of the hook in one host. `watched` is the inventory's field; `problem` is for reporting."""

    watched: bool = False
    problem: Problem | None = None
    skip: Skip | None = None

    def report(self) -> Checking[bool]:
        """Yield the problem, or what could not be checked, and return `watched`."""
        yield from filter(None, (self.problem, self.skip))
        return self.watched


def broken(why: str, file: Path, advice: str | None = None) -> Watch:
    """A hook that is registered in `file` and cannot fire. Give `advice` where `setup` cannot mend it."""
    message = f"Memory Doctor's hook cannot fire: {why}."
    if advice:
        return Watch(False, Problem(WATCH_BROKEN.advising(advice), message, file))
    return Watch(False, Problem(WATCH_BROKEN, message, file, fix=(PROGRAM, "setup")))


def is_own_command(line: object) -> bool:
    """Whether a hook's command line runs the doctor's hook."""
    return isinstance(line, str) and _OWN_COMMAND.search(line) is not None


def gone(ctx: CheckContext, what: str, path: Path, file: Path) -> Watch:
    """A hook that needs a path which is not here. Where the host may still have it, that is no fault."""
    if why := ctx.why_unseen(path):
        return Watch(True, skip=Skip("the program of Memory Doctor's hook", why))
    return broken(f"its {what} is gone", file)


def judge_command(ctx: CheckContext, line: str, file: Path) -> Watch:
    """Judge a registration that the host would run: its interpreter and script must still be there."""
    command = Command.parse(line)
    for word in command.words if command else ():
        if word.startswith("--"):
            break
        if word.startswith("/") and ctx.disk.look(path := ctx.agent.paths.outside(word)).target is None:
            return gone(ctx, "program", path, file)
    return Watch(True)


def judge_plugin(ctx: CheckContext, folder: Path, *names: str) -> Watch:
    """Judge a plugin that the host would load: these files and the hook's program must still be there."""
    disk, file = ctx.disk, folder / COMMAND_FILE
    for name in (COMMAND_FILE, *names):
        if not disk.look(folder / name).is_file:
            return broken(f"its plugin lacks {name}", folder)
    try:
        words = dig(read_document(disk, file, parse_json5), "command")
    except (Malformed, OSError):
        words = None
    if not (words and is_strings(words)):
        return broken("its plugin's command cannot be read", file)
    return judge_command(ctx, str(Command.of(*words)), file)
