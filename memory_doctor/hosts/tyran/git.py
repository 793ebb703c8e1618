"""Asks git, the one program that a diagnosis runs.

The inspected repository's config can name programs: hooks, filters, a file monitor, a transport. So only
plumbing that reads the index and the trees is used, never `status`, and each of those ways is shut as well.
"""

import os
import shutil
import subprocess
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Deferred, Skipped
from memory_doctor.files.fence import is_within
from memory_doctor.files.git import checkout_of

_SECONDS = 10
_GUARDS = (
    "--no-pager",
    "--no-optional-locks",
    "--literal-pathspecs",
    "-c",
    "core.fsmonitor=",
    "-c",
    f"core.hooksPath={os.devnull}",
)
_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}


class Git:
    """Git, for one repository. Where git cannot be asked, the step ends and its findings stay open."""

    def __init__(self, ctx: CheckContext, repository: Path) -> None:
        if not ctx.options.run_git:
            raise Deferred("git is run from the command line and by the timer, never for a request")
        ctx.disk.mark_uncacheable()
        variables, real = ctx.environment.variables, ctx.disk.real(repository)
        folders = variables.get("PATH", os.defpath).split(os.pathsep)
        own = os.pathsep.join(
            f for f in folders if os.path.isabs(f) and not is_within(os.path.realpath(f), real)
        )
        program = shutil.which("git", path=own)
        if program is None:
            raise Deferred("git is not installed")
        self._command = [program, *_GUARDS, "-C", real]
        self._variables = {name: variables[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in variables}
        self._variables |= _VARIABLES | {"PATH": own}
        if self.try_to_ask("rev-parse", "--is-inside-work-tree") != "true\n":
            # Git also refuses a work tree that is there, such as another user's.
            is_there = checkout_of(ctx.disk, Path(real))
            raise (Deferred if is_there else Skipped)("it is not in a work tree that git will answer for")

    def ask(self, *words: str) -> list[str]:
        """Run a command whose output is separated by NULs, and return its items."""
        output = self.try_to_ask(*words)
        if output is None:
            raise Deferred(f"git {words[0]} failed")
        return output.split("\0")[:-1]

    def try_to_ask(self, *words: str) -> str | None:
        """Run a command and return its output, or None if it fails."""
        try:
            done = subprocess.run(
                [*self._command, *words],
                env=self._variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Deferred(f"git did not answer ({type(error).__name__})") from None
        return os.fsdecode(done.stdout) if done.returncode == 0 else None
