"""Reads what a release's user docs show. record.py keeps the result, and the tests hold today's code to it."""

import importlib
import json
import re

from tests.release.commands import command_help

RELEASE = "65c4730"
# Those pages are for whoever works on the project.
_NOT_FOR_USERS = {"architecture.md", "performance.md"}
# The flags whose default the docs give.
_STATED_DEFAULTS = {"--host", "--port", "--ttl", "--fail-on", "--stale-hours", "--type", "--access"}
# The docs say that these do not take the flag. They list it only to refuse it with a reason.
_REFUSED = {("fix", "--url"), ("restore", "--url")}


def read_docs(checkout, home):
    paths = [checkout / "README.md", *sorted((checkout / "docs").rglob("*.md"))]
    pages = {path.name: path.read_text() for path in paths if path.name not in _NOT_FOR_USERS}
    python, openapi = pages["python.md"], json.loads((checkout / "openapi/openapi.json").read_text())
    return {
        "examples": {
            heading: code.splitlines()
            for heading, code in re.findall(r"^#+ (.+)\n(?:(?!#).*\n)*?```python\n([^`]+)```", python, re.M)
        },
        # The page says that these lists are the public names.
        "exports": {
            name: importlib.import_module(name).__all__
            for name in ("memory_doctor", "repair_executor", "gateway")
        },
        "serviceMethods": [name for row in _rows(python, "The other operations") for name in _quoted(row[1])],
        "commands": _commands(home, "", set(re.findall(r"[\w-]+", "\n".join(pages.values())))),
        "operations": {
            f"{verb.upper()} {path}": operation["operationId"]
            for path, verbs in openapi["paths"].items()
            for verb, operation in verbs.items()
        },
        "codes": dict(re.findall(r"^\| `(\S+)` \| (\w+) \|", pages["codes.md"], re.M)),
        "settings": [key for row in _rows(pages["settings.md"], "Keys") for key in _quoted(row[0])],
        "metrics": {
            f"memory_doctor_{name}": re.findall(r"\w+", row[1])
            for row in _rows(pages["monitoring.md"], "Metrics")
            for name in _quoted(row[0])
        },
    }


def read_openrpc(checkout):
    """The published OpenRPC document, without its prose."""

    def without_prose(pairs):
        prose = ("title", "summary", "description", "message")
        return {key: value for key, value in pairs if not (key in prose and isinstance(value, str))}

    return json.loads((checkout / "openapi/openrpc.json").read_text(), object_pairs_hook=without_prose)


def _rows(page, heading):
    """The cells of each row of the table under a heading."""
    section = page.partition(f"\n## {heading}\n")[2].partition("\n#")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]


def _quoted(cell):
    """The names in backticks, up to the end of the cell's first sentence."""
    return re.findall(r"`([^`]+)`", cell.partition(". ")[0])


def _commands(home, command, words):
    """The commands and flags that are among the docs' words. For which takes which, the docs point to `--help`."""
    listed, flags = command_help(home, command), {}
    for name, facts in listed["flags"].items():
        if name in words and (command, name) not in _REFUSED:
            stated = facts if name in _STATED_DEFAULTS else facts | {"default": None}
            flags[name] = {key: value for key, value in stated.items() if value}
    found = {command: {"arguments": listed["arguments"], "flags": flags}}
    for name in listed["commands"]:
        if name in words:
            found |= _commands(home, f"{command} {name}".strip(), words)
    return found
