"""What a host provides to `setup`: a plan to register the hook and one to remove it, and their files."""

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memory_doctor.commands import Command
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.registry import HOSTS, part_of
from memory_doctor.watch.status import COMMAND_FILE

HOOKED_EVENTS = ("SessionStart", "Stop")
# The hook ends itself well before this. The hosts would otherwise wait ten minutes.
TIMEOUT_SECONDS = 10

# Under its installed name, this file would make a package of its folder here.
_INSTALLED_AS = {"plugin.py": "__init__.py"}


@dataclass(frozen=True)
class SetupContext:
    """What a host's module plans from. Planning only reads."""

    environment: Environment
    disk: Disk
    # The command line for this host to run.
    hook: Command
    # A folder in the doctor's state folder that is this host's alone. It need not exist.
    folder: Path

    def program(self, name: str) -> str | None:
        """Find a program on the user's PATH."""
        return shutil.which(name, path=self.environment.variables.get("PATH", ""))

    def holds(self, path: Path, text: str) -> bool:
        """Whether a file is there with exactly this text."""
        return self.disk.look(path).is_file and self.disk.read(path, follow=True) == text.encode()


@dataclass(frozen=True)
class Plan:
    """What to do for one host, in the order of the fields. An empty plan says that all is as wanted."""

    # Files of our own to write, with their text. Never a host's settings.
    files: Mapping[Path, str] = field(default_factory=dict)
    # The host's own commands, each starting with its program's bare name. If that is not on PATH, they
    # become steps for the user, and nothing is deleted.
    commands: tuple[Command, ...] = ()
    # Files and folders of our own to delete.
    deletions: tuple[Path, ...] = ()
    # What only the user can do, each as a full sentence. Further lines are text to paste.
    steps: tuple[str, ...] = ()

    @property
    def changes_anything(self) -> bool:
        return bool(self.files or self.commands or self.deletions)


@dataclass(frozen=True)
class HostSetup:
    """How one host is watched. A plan that cannot be made raises `DoctorError` or `OSError`."""

    is_installed: Callable[[SetupContext], bool]
    register: Callable[[SetupContext], Plan]
    remove: Callable[[SetupContext], Plan]


def group_running(line: str) -> dict[str, Any]:
    """One entry of an event's list."""
    return {"hooks": [{"type": "command", "command": line, "timeout": TIMEOUT_SECONDS}]}


def hooks_file(line: str) -> str:
    """A whole file that runs this command line at the start and after each turn."""
    events = {event: [group_running(line)] for event in HOOKED_EVENTS}
    return as_text({"description": "Written by `memory-doctor setup`.", "hooks": events})


def as_text(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"


def files_to_write(ctx: SetupContext, source: Path, folder: Path) -> dict[Path, str]:
    """Those of the files of the plugin in `source` that are missing from `folder`, or differ there."""
    sources = filter(Path.is_file, sorted(source.iterdir()))
    texts = {_INSTALLED_AS.get(each.name, each.name): each.read_text("utf-8") for each in sources}
    texts[COMMAND_FILE] = json.dumps({"command": ctx.hook.words}, indent=2) + "\n"
    return {folder / name: text for name, text in texts.items() if not ctx.holds(folder / name, text)}


def setups() -> dict[str, HostSetup]:
    """The hosts that can be watched, by kind."""
    found = {kind: getattr(part_of(kind, "setup"), "SETUP", None) for kind in sorted(HOSTS)}
    return {kind: setup for kind, setup in found.items() if setup}
