"""What a host's module provides to `setup`: a plan to register the hook, and one to remove it."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from memory_doctor.commands import Command
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk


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
    """One host that can be watched. A plan that cannot be made raises `DoctorError` or `OSError`."""

    kind: str
    title: str
    is_installed: Callable[[SetupContext], bool]
    register: Callable[[SetupContext], Plan]
    remove: Callable[[SetupContext], Plan]
