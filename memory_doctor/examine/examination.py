"""One agent being examined: what a host may ask, and where it puts what it finds."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Loss
from memory_doctor.core.code import Code, declare
from memory_doctor.core.memory import Memory
from memory_doctor.core.options import Options
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import Namer
from memory_doctor.core.source import Load
from memory_doctor.environment import Environment
from memory_doctor.errors import errno_name
from memory_doctor.models.inventory import Backend, MemoryPlugin, MemoryRoot, Qmd, SessionMemory
from memory_doctor.models.report import Embedding
from memory_doctor.models.validation import Checked
from memory_doctor.scan.clock import Clock
from memory_doctor.scan.disk import Disk
from memory_doctor.text import printable

logger = logging.getLogger(__name__)

CHECK_FAILED = declare(
    "check.failed",
    "error",
    "One check raised an unexpected error, so what it covers is unknown. The other checks still ran.",
    "Run the doctor again. If the finding stays, report it as a bug in Memory Doctor.",
)

_BLINDING = ("workspace", "config", "check", "backend", "qmd", "kernle")


class Skipped(Exception):
    """Raised inside a step that cannot run. The message is the reason."""


class Examination:
    def __init__(self, agent: Agent, environment: Environment, options: Options, disk: Disk) -> None:
        self.agent = agent
        self.environment = environment
        self.options = options
        self.disk = disk
        self.clock = Clock(options.now)
        self.namer = Namer([*agent.roots, *map(disk.real, agent.roots)])
        self.problems: list[Problem] = []
        self.checked: list[Checked] = []
        self._step = ""
        self._step_by_code: dict[str, str] = {}

        # Set by the host. The shared content, load and history checks run on these two.
        self.memory: Memory | None = None
        self.loads: list[Load] = []

        # Set by the history check, for the next snapshot: what is lost, and which notes it could not see.
        self.losses: list[Loss] | None = None
        self.unjudged: set[str] = set()

        # Set by the host, for the inventory and the status.
        self.memory_roots: list[MemoryRoot] = []
        self.records: dict[str, int] | None = None
        self.backend: Backend | None = None
        self.qmd: Qmd | None = None
        self.session_memory: SessionMemory | None = None
        self.memory_plugin: MemoryPlugin | None = None
        self.embedding = Embedding(checked=False)
        # The trust that the agent's own memory gives its operator, where the host records one.
        self.operator_trust: float | None = None

        # Set by the host where creating would do harm. Each holds the reason: against all scaffolding,
        # and against scaffolding at one path.
        self.scaffolding_blocked: str | None = None
        self.blocked_scaffolds: dict[Path, str] = {}

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """List a check under `checked`, and keep its failure from ending the examination."""
        with self.guard(name):
            yield
            self.checked.append(Checked(name=printable(name), status="ran"))

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        """Like `step`, but listed only if it is skipped or fails."""
        outer, self._step = self._step, printable(name)
        try:
            yield
        except Skipped as skipped:
            self.skip(name, str(skipped))
        except Exception as error:
            # Only the type is told: an exception's message can hold a path or memory text.
            cause = errno_name(error) if isinstance(error, OSError) else type(error).__name__
            logger.debug("check %s failed", name, exc_info=True)
            self.report([Problem(CHECK_FAILED, f"The {name} check failed ({cause}).", subject=name)])
            self.skip(name, f"it failed ({cause})")
            self.disk.consulted_elsewhere()
        finally:
            self._step = outer

    def skip(self, name: str, reason: str) -> None:
        self.checked.append(Checked(name=printable(name), status="skipped", reason=printable(reason)))

    def report(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.problems.append(problem)
            self._step_by_code[problem.code.name] = self._step

    def step_of(self, code: str) -> str:
        """The check that raised a code in this examination."""
        return self._step_by_code[code]

    def could_not_run(self, step: str) -> bool:
        """Whether a fault, as opposed to a setting, may have kept this check from running."""
        ran = any(check.name == step and check.status == "ran" for check in self.checked)
        return not ran and any(p.code.severity == "error" and p.code.area in _BLINDING for p in self.problems)

    def withdraw(self, *codes: Code) -> None:
        """Drop findings that turn out to be echoes of a cause found later."""
        self.problems[:] = [problem for problem in self.problems if problem.code not in codes]

    @cached_property
    def owner(self) -> int | None:
        """The user that the agent runs as: the workspace's owner, unless root made it in a user's folder."""
        folders = [self.agent.workspace, self.agent.state_folder]
        owners = [found.uid for folder in folders if folder and (found := self.disk.look(folder).target)]
        return next((uid for uid in owners if uid != 0), 0) if owners else None

    @property
    def once_held_notes(self) -> bool:
        earlier = self.options.earlier
        return earlier is not None and bool(earlier.notes or earlier.losses)
