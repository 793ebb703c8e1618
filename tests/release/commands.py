"""Runs the command, for the tests and for the stories that a release plays."""

import json
import re
import signal
import subprocess
import sys


def run(home, *arguments):
    done = home.run(*arguments)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr
    return done.stdout.strip()


def answer(home, *arguments, exit_code=0, **variables):
    done = home.run(*arguments, "--json", **variables)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return json.loads(done.stdout)


def run_until_killed(home, program, *arguments):
    """Run a Python program that calls the command's `main`, and kills itself on the way."""
    done = subprocess.run([sys.executable, "-c", program, *arguments], env=home.variables, cwd=home.path)
    assert done.returncode == -signal.SIGKILL


def command_help(home, command):
    """The subcommands, arguments and flags that `--help` lists for a command such as "repair preview"."""
    done = home.run(*command.split(), "--help")
    assert done.returncode == 0, done.stderr
    return {
        "commands": [entry.split()[0] for entry in _entries(done.stdout, "Commands")],
        "arguments": [
            "required" if "[required]" in e else "optional" for e in _entries(done.stdout, "Arguments")
        ],
        "flags": dict(flag for entry in _entries(done.stdout, "Options") for flag in _flags(entry)),
    }


def _entries(text, heading):
    section = re.search(rf"^{heading}:\n((?: .*\n)+)", text, re.MULTILINE)
    return re.findall(r"^  (\S.*\n(?:   .*\n)*)", section[1], re.MULTILINE) if section else []


def _flags(entry):
    usage = re.split(r"  |\n", entry)[0]
    choices = re.search(r"[<\[]([^>\]]+\|[^>\]]+)[>\]]", usage)
    notes = dict(re.findall(r"(?:\[|; )(default|env var): ([^;\]]+)", " ".join(entry.split())))
    facts = {
        "takesValue": not usage.split()[-1].startswith("-"),
        "required": "required]" in entry,
        "choices": choices[1].split("|") if choices else None,
        "default": notes.get("default"),
        "variable": notes.get("env var"),
    }
    return [(name, facts) for name in re.findall(r"(?<!\S)--?\w[\w-]*", usage)]
