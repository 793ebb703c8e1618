"""The entry point. It imports next to nothing until it knows the command, as the hook must start quickly."""

import os
import sys

from memory_doctor.files import posix


def main() -> None:
    is_hook = sys.argv[1:2] == ["hook"] and "--help" not in sys.argv
    posix.exit_on_windows(0 if is_hook else 2)
    if posix.user_behind(os.path.expanduser("~")):
        sys.dont_write_bytecode = True  # the program may be installed in that home folder
    if is_hook:
        from gateway.hook.main import main as run_hook

        run_hook(sys.argv[2:])
    else:
        from gateway.cli.running import run_command

        run_command()
