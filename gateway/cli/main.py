"""The entry point. It imports nothing until it knows the command, as the hook must start quickly."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from gateway.hook.main import main as run_hook

        run_hook(sys.argv[2:])
    else:
        from gateway.cli.running import run_command

        run_command()
