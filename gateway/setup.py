"""Registers the hook with each host: asks for the host's plan, and carries it out."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.installation import Installation
from memory_doctor.commands import Command
from memory_doctor.core.host import Host, host_of
from memory_doctor.errors import DoctorError
from memory_doctor.files import posix
from memory_doctor.files.disk import Disk
from memory_doctor.watch.plan import Plan, SetupContext, setups
from repair_executor import durable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import Actor

_COMMAND_SECONDS = 120
_MOST_ERROR_CHARACTERS = 300


class _Failed(Exception):
    """One host's work cannot go on. The message says why."""


@dataclass(frozen=True)
class Registration:
    """One host's plan, and what has become of it."""

    host: Host
    plan: Plan
    applied: bool = False
    failure: str | None = None


@dataclass(frozen=True)
class Registrar:
    """Registers the hook, or with `removes` takes it away. `hook_for` gives a kind of host its command."""

    installation: Installation
    hook_for: Callable[[str], Command]
    removes: bool = False

    def plan(self) -> list[Registration]:
        """Plan for each host that is installed. This only reads."""
        hosts = {host_of(kind): setup for kind, setup in setups().items()}
        return [
            self._plan(host) for host, setup in hosts.items() if setup.is_installed(self._context_for(host))
        ]

    def apply(self, shown: Registration) -> Registration:
        """Carry out a plan. A failure is returned, not raised, so that the other hosts go on."""
        if not shown.plan.changes_anything:
            return shown
        try:
            if self._plan(shown.host) != shown:
                raise _Failed("Its files have changed since the plan was shown. Run `setup` again.")
            self._audit(shown, "intent")
            self._carry_out(shown)
        except (_Failed, DoctorError, OSError) as error:
            self._audit(shown, "failed")
            return replace(shown, failure=str(error))
        self._audit(shown, "success")
        return replace(shown, applied=True)

    def _context_for(self, host: Host) -> SetupContext:
        folder = self.installation.state_dir.absolute() / "setup" / host.kind
        return SetupContext(self.installation.environment, Disk(), self.hook_for(host.kind), folder)

    def _plan(self, host: Host) -> Registration:
        ctx, setup = self._context_for(host), setups()[host.kind]
        try:
            plan = setup.remove(ctx) if self.removes else setup.register(ctx)
        except (DoctorError, OSError) as error:
            return Registration(host, Plan(), failure=str(error))
        if absent := next((each.words[0] for each in plan.commands if not ctx.program(each.words[0])), None):
            step = "\n".join([f"`{absent}` is not on PATH. Where it is, run:", *map(str, plan.commands)])
            plan = Plan(plan.files, steps=(step, *plan.steps))
        return Registration(host, plan)

    def _carry_out(self, registration: Registration) -> None:
        plan, ctx = registration.plan, self._context_for(registration.host)
        for path, text in plan.files.items():
            durable.write_file(path, text.encode())
        for command in plan.commands:
            _run(command, ctx, self.installation.state_dir)
        for path in plan.deletions:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                durable.remove_file(path)

    def _audit(self, registration: Registration, outcome: str) -> None:
        plan, action = registration.plan, "setup.remove" if self.removes else "setup"
        targets = [registration.host.kind, *map(str, [*plan.files, *plan.commands, *plan.deletions])]
        AuditLog(self.installation.state_dir).append(Actor.local(), action, outcome, targets=targets)


def _run(command: Command, ctx: SetupContext, folder: Path) -> None:
    """Run a host's command in a folder that is no project, so that no project's settings take part."""
    name, *arguments = command.words
    # A host that ran as root would leave its user settings that only root can change.
    user, group = posix.user_behind(ctx.environment.home) or (None, None)
    try:
        done = subprocess.run(
            [Path(ctx.program(name) or name).absolute(), *arguments],
            env=ctx.environment.variables,
            cwd=folder,
            user=user,
            group=group,
            extra_groups=posix.groups_of(user) if user else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _Failed(f"`{command}` did not end within {_COMMAND_SECONDS} seconds.") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-_MOST_ERROR_CHARACTERS:]
        raise _Failed(f"`{command}` ended with status {done.returncode}. {said}".rstrip())
