"""Lets a command work on the agents of a gateway that runs on this machine: `--gateway NAME`.

`serve` records its flags and environment under a random name, in a file that only its user can read. The
dashboard's commands then hold only that name, so that no token learns the gateway's paths from them.
"""

import hashlib
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gateway.cli.output import launchers, warn
from gateway.settings import PREFIX
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.host import all_hosts
from memory_doctor.errors import DoctorError, NotFound
from memory_doctor.files import posix
from memory_doctor.text import printable
from repair_executor import documents, durable

# Under the home folder, and not under XDG_CACHE_HOME: a prefix reaches it through `~` from any shell.
_FOLDER = ".cache/memory-doctor"
_NAME = re.compile(r"[0-9a-f]{12}")
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|WEBHOOK|AUTH")
_NAMES_A_PLACE = ("DIR", "HOME", "CONFIG", "PATH", "PROFILE")


class Served(documents.Record):
    """How a gateway was started. The demo's commands run in `demoHome`, and not where they were typed."""

    process: int
    launcher: str = PROGRAM
    variables: dict[str, str]
    path: list[str] | None = None
    kind: list[str] | None = None
    config: str | None = None
    state_dir: str | None = None
    demo_home: str | None = None


def placing_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that say where agents, settings and state are, less those that may be secret."""
    prefixes = ("XDG_", *_own_prefixes())
    return {
        name: value
        for name, value in variables.items()
        if (name == "HOME" or name.startswith(prefixes)) and not _SECRET.search(name)
    }


def _own_prefixes() -> tuple[str, ...]:
    return (PREFIX, *(prefix for host in all_hosts() for prefix in host.variable_prefixes))


def _differs_by_terminal(variable: str) -> bool:
    """Whether, without this variable, another terminal may find another program or other agents."""
    is_a_place = variable.endswith(_NAMES_A_PLACE) and variable.startswith(_own_prefixes())
    return is_a_place or variable in ("VIRTUAL_ENV", "CONDA_PREFIX")


@contextmanager
def command_prefix(served: Served) -> Iterator[str]:
    """Yield the words that run a command on this gateway's agents, for as long as the block lasts."""
    has_flags = bool(served.path or served.config or served.state_dir)
    is_on_path = _is_on_path()
    if is_on_path and not has_flags and not any(map(_differs_by_terminal, os.environ)):
        yield PROGRAM
        return
    name, program = secrets.token_hex(6), PROGRAM
    try:
        _remove_stale_records()
        durable.make_folder(_records())
        program = _write_launcher()
        documents.write_record(_records() / name, served.model_copy(update={"launcher": program}))
    except (DoctorError, OSError) as error:
        if has_flags or not is_on_path:
            warn(f"memory-doctor: warning: the dashboard's commands may not run. {printable(str(error))}")
        if not has_flags:  # as in a container, whose shells all have the gateway's environment
            yield PROGRAM
            return
    try:
        yield f"{program} --gateway {name}"
    finally:
        with suppress(OSError):
            (_records() / name).unlink()


def enter(name: str) -> Served:
    """Give this process the environment of the gateway of that name, and return how it was started."""
    served = documents.read_record(_records() / name, Served) if _NAME.fullmatch(name) else None
    if served is None or not _is_running(served.process) or not _is_ours(_records() / name):
        raise NotFound(
            f"No gateway '{printable(name[:80])}' is running for this user on this machine, "
            "so nothing was done. If it was restarted, copy the command from the dashboard again."
        )
    for variable in placing_variables(os.environ):
        del os.environ[variable]
    os.environ.update(served.variables)
    launchers[name] = served.launcher
    if served.demo_home:
        os.chdir(served.demo_home)
        warn(f"memory-doctor: this is the demo, so ~ in a report means {printable(served.demo_home)}.")
    return served


def _records() -> Path:
    return Path(_folder()).expanduser() / "gateways"


def _folder() -> str:
    """Root keeps out of another's home: that user must not be able to change what root will run."""
    if not posix.user_behind(Path.home()):
        return f"~/{_FOLDER}"
    has_account = os.path.isabs(os.path.expanduser("~root"))
    return f"{'~root' if has_account else '/root'}/{_FOLDER}"


def _is_ours(record: Path) -> bool:
    """Whether this user wrote the record. Under `sudo -E`, root would leave the gateway unreadable files."""
    return record.stat().st_uid == posix.user_id()


def _is_on_path() -> bool:
    """Whether the bare command is the very program that is running."""
    found = shutil.which(PROGRAM)
    return found is not None and os.path.realpath(found) == os.path.realpath(sys.argv[0])


def _write_launcher() -> str:
    """Write a script that runs this installation. It stays, so that a stale command gets a clear answer."""
    script = f'#!/bin/sh\nexec {Command.of(sys.executable, "-P", "-m", "gateway")} "$@"\n'.encode()
    name = f"{_folder()}/run-{hashlib.sha256(script).hexdigest()[:6]}"
    launcher = Path(name).expanduser()
    if durable.read_file(launcher) != script:
        durable.write_file(launcher, script)
    launcher.chmod(0o700)
    return name


def _remove_stale_records() -> None:
    """Remove the records of gateways that were killed."""
    for record in _records().glob("[0-9a-f]" * 12):
        with suppress(DoctorError, OSError):
            served = documents.read_record(record, Served)
            if served and not _is_running(served.process):
                record.unlink()


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True
