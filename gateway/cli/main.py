"""The entry point. It imports next to nothing until it knows the command, as the hook must start quickly."""

import os
import sys

from memory_doctor.files import posix


def main() -> None:
    if posix.user_behind(os.path.expanduser("~")):
        sys.dont_write_bytecode = True  # the program may be installed in that home folder
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from gateway.hook.main import main as run_hook

        run_hook(sys.argv[2:])
    else:
        from gateway.cli.running import run_command

        run_command()
