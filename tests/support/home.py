"""A scratch home folder, and the product pointed at it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import memory_doctor
from gateway.service import Service
from memory_doctor import Environment, Options
from tests.support.warm import run_warm

PROGRAM = Path(sys.executable).with_name("memory-doctor")
# A word in which a shell expands nothing, so that `shlex` reads it as bash does.
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\]*")+"""
_PLAIN_LINE = re.compile(rf"(?:cd (?P<folder>{_WORD}) && )?{PROGRAM.name}(?P<arguments>(?: +{_WORD})*)\s*")


def _needs_a_fresh_start(variables):
    return any(name.startswith(("PYTHON", "LANG", "LC_")) for name in variables)


def later(**delta):
    return datetime.now(UTC) + timedelta(**delta)


def codes(diagnosis):
    return {finding.code for finding in diagnosis.findings}


def serious(diagnosis):
    """The error and warning codes, of which a healthy agent has none. A failed check shows here too."""
    return {finding.code for finding in diagnosis.findings if finding.severity != "info"}


def only(diagnosis, code):
    (finding,) = [finding for finding in diagnosis.findings if finding.code == code]
    return finding


def tree_state(folder):
    """Every name, mode, mtime and byte under a folder, to show that nothing changed."""
    state = {}
    for path in [folder, *folder.rglob("*")]:
        own = path.lstat()
        data = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        state[path] = (own.st_mode, own.st_mtime_ns, own.st_nlink, data)
    return state


class Home:
    def __init__(self, scratch):
        self.path = scratch / "home"
        self.path.mkdir()
        self.state = scratch / "state"
        self.config = scratch / "config" / "memory-doctor" / "config.toml"
        self.variables = {
            "HOME": str(self.path),
            "PATH": f"{PROGRAM.parent}{os.pathsep}{os.defpath}",
            "LANG": "C.UTF-8",
            "XDG_CONFIG_HOME": str(scratch / "config"),
            "MEMORY_DOCTOR_STATE_DIR": str(self.state),
            "MEMORY_DOCTOR_CLAUDE_MANAGED_DIR": str(scratch / "etc" / "claude-code"),
        }

    def __truediv__(self, name):
        return self.path / name

    @property
    def environment(self):
        return Environment(self.path, dict(self.variables))

    def write(self, name, content="", mode=None):
        """Text and bytes are written as they are, and anything else as JSON."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode is not None:
            path.chmod(mode)
        return path

    def mkdir(self, name):
        (self.path / name).mkdir(parents=True, exist_ok=True)
        return self.path / name

    def configure(self, toml):
        self.write(self.config, toml)

    def service(self, **options):
        return Service(self.environment, options=Options(**options))

    def diagnose(self, agent=None, **options):
        """A discovered agent, or one of the settings."""
        service = self.service(**options)
        return service.diagnose(service.agent(agent), run_git=options.get("run_git", False))

    def diagnose_path(self, name, kind=None, **options):
        (agent,) = memory_doctor.agents_at([self.path / name], kind, self.environment)
        return memory_doctor.diagnose(agent, Options(**options), self.environment)

    def run(self, *arguments, **variables):
        """The real command, in a process of its own."""
        if _needs_a_fresh_start(variables):
            return self._spawn([PROGRAM, *arguments], variables)
        return run_warm([PROGRAM, *arguments], self.variables | variables, self.path, 120)

    def shell(self, line, **variables):
        """Run a line as bash would. It takes bash itself for all but our command, with or without a `cd`."""
        plain, all_variables = _PLAIN_LINE.fullmatch(line), self.variables | variables
        is_ours = shutil.which(PROGRAM.name, path=all_variables["PATH"]) == str(PROGRAM)
        if not (plain and is_ours) or _needs_a_fresh_start(variables):
            return self._spawn(["bash", "-c", line], variables)
        folder = os.path.normpath(self.path.joinpath(*shlex.split(plain["folder"] or "")))
        command = [PROGRAM, *shlex.split(plain["arguments"])]
        return run_warm(command, all_variables | {"PWD": folder}, folder, 120)

    def _spawn(self, command, variables):
        return subprocess.run(
            list(map(str, command)),
            env=self.variables | variables,
            cwd=self.path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
