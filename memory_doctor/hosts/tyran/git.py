"""Asks git, the one program that a diagnosis runs.

The inspected repository's config can name programs: hooks, filters, a file monitor, a transport. So only
plumbing that reads the index and the trees is used, never `status`, and each of those ways is shut as well.
"""

import os
import shutil
import subprocess
from pathlib import Path

from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.scan.fence import is_within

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
    def __init__(self, exam: Examination, repository: Path) -> None:
        if not exam.options.run_git:
            raise Skipped("git is run from the command line and by the timer, never for a request")
        exam.disk.consulted_elsewhere()
        variables, real = exam.environment.variables, exam.disk.real(repository)
        folders = variables.get("PATH", os.defpath).split(os.pathsep)
        own = os.pathsep.join(
            f for f in folders if os.path.isabs(f) and not is_within(os.path.realpath(f), real)
        )
        program = shutil.which("git", path=own)
        if program is None:
            raise Skipped("git is not installed")
        self._command = [program, *_GUARDS, "-C", real]
        self._variables = {name: variables[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in variables}
        self._variables |= _VARIABLES | {"PATH": own}
        if self.try_to_ask("rev-parse", "--is-inside-work-tree") != "true\n":
            raise Skipped("it is not in a work tree that git will answer for")

    def ask(self, *words: str) -> list[str]:
        """For a command whose output is separated by NULs."""
        output = self.try_to_ask(*words)
        if output is None:
            raise Skipped(f"git {words[0]} failed")
        return output.split("\0")[:-1]

    def try_to_ask(self, *words: str) -> str | None:
        try:
            done = subprocess.run(
                [*self._command, *words],
                env=self._variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Skipped(f"git did not answer ({type(error).__name__})") from None
        return os.fsdecode(done.stdout) if done.returncode == 0 else None
