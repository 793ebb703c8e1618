"""Finds the user's own install of Hermes. Its files are read, and never run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.hosts.hermes.discovery import root_of

_MAIN_PACKAGE = "hermes_cli/__init__.py"
_NUMBER = r"\d[\w.+-]{0,30}"
_VERSION = re.compile(rf"""^__version__ = ["']({_NUMBER})["']""".encode(), re.MULTILINE)
# Where uv, pipx and `pip install --user` put it.
_USER_PREFIXES = (
    ".local/share/uv/tools/hermes-agent",
    ".local/share/pipx/venvs/hermes-agent",
    ".local/pipx/venvs/hermes-agent",
    ".local",
)
_SYSTEM_CHECKOUTS = ("/usr/local/lib/hermes-agent", "/opt/hermes")


class Install(NamedTuple):
    # The checkout, or the folder of packages, that holds Hermes's code.
    folder: Path
    release: str | None


def find_install(environment: Environment, disk: Disk) -> Install | None:
    """The install behind the `hermes` on PATH, or else the first in the usual places."""
    for folder in _places(environment, disk):
        with suppress(OSError):
            version = _VERSION.search(disk.read(folder / _MAIN_PACKAGE, follow=True))
            return Install(folder, version[1].decode() if version else _stamped_version(folder, disk))
    return None


def _stamped_version(folder: Path, disk: Disk) -> str | None:
    """After 0.21.5 the code holds no version. A build's stamp may, and 0.0.0 there stands for none."""
    with suppress(Malformed, OSError):
        version = dig(read_document(disk, folder / "install-stamp.json", parse_json), "baseVersion")
        if isinstance(version, str) and re.fullmatch(_NUMBER, version, re.ASCII) and version != "0.0.0":
            return version
    return None


def _places(environment: Environment, disk: Disk) -> Iterator[Path]:
    if environment.paths:  # an install on this machine is not the one in the container
        yield from map(environment.expand, ("~/.hermes/hermes-agent", *_SYSTEM_CHECKOUTS))
        return
    for folder in filter(os.path.isabs, environment.variables.get("PATH", "").split(os.pathsep)):
        if disk.look(program := Path(folder, "hermes")).is_file:
            prefix = Path(disk.real(program)).parent.parent
            yield from _package_folders(prefix, disk)
            yield prefix.parent  # a checkout, with its virtual environment inside it
    yield root_of(environment) / "hermes-agent"
    yield environment.home / ".hermes/hermes-agent"
    for name in _USER_PREFIXES:
        yield from _package_folders(environment.home / name, disk)
    yield from map(Path, _SYSTEM_CHECKOUTS)


def _package_folders(prefix: Path, disk: Disk) -> Iterator[Path]:
    for name in sorted(disk.names_or_none(prefix / "lib"), reverse=True):
        if name.startswith("python3"):
            yield from (prefix / "lib" / name / each for each in ("site-packages", "dist-packages"))
