"""The flags that commands share, and the service or gateway that they select."""

import errno
import inspect
import re
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from gateway.cli import completion
from gateway.cli.contents import WholeSentences
from memory_doctor import Agent, Environment, Finding, Options
from memory_doctor.checks.paths import PRIVACY_ADVICE
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.host import host_of
from memory_doctor.discovery.agents import declare_folders, is_project
from memory_doctor.discovery.lookup import choose_agents
from memory_doctor.errors import DoctorError, InvalidInput
from memory_doctor.files.fence import is_within

if TYPE_CHECKING:
    from gateway.service import Service

F = TypeVar("F", bound=Callable[..., None])
FindingT = TypeVar("FindingT", bound=Finding)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many to list.")]
Yes = Annotated[bool, typer.Option("--yes", help="Confirm the change.")]

_FLAGS: dict[str, Any] = {
    "agent": Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The agent to work on, by id or name.", autocompletion=completion.agent_names
        ),
    ],
    "path": Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder to use instead of the discovered agents. Repeatable."),
    ],
    "kind": Annotated[
        list[str] | None,
        typer.Option(
            help="The kind of agent in --path, if not the one detected. Repeatable.",
            autocompletion=completion.kinds,
        ),
    ],
    "url": Annotated[
        str | None, typer.Option(help="A gateway to ask, with the token in MEMORY_DOCTOR_TOKEN.")
    ],
    "config": Annotated[Path | None, typer.Option(metavar="FILE", help="The doctor's settings file.")],
    "state_dir": Annotated[Path | None, typer.Option(metavar="DIR", help="The doctor's own state folder.")],
    "gateway": Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Work as this running gateway does. Its dashboard gives NAME."),
    ],
}
_HIDDEN_URL = Annotated[str | None, typer.Option(hidden=True)]
SCOPE_FLAGS = tuple(f"--{name.replace('_', '-')}" for name in _FLAGS)
AGENT_FLAGS = ("agent", "path", "kind")
REMOTE_FLAGS = (*AGENT_FLAGS, "url")
_FORGETTING = re.compile(f"(?<=`){PROGRAM} forget --agent.*? --yes(?=`)")


@dataclass(frozen=True)
class Scope:
    """The values of the shared flags: which agents, settings and state a command works on."""

    agent: str | None = None
    path: list[Path] | None = None
    kind: list[str] | None = None
    url: str | None = None
    config: Path | None = None
    state_dir: Path | None = None
    gateway: str | None = None
    is_demo: bool = False

    def service(self, options: Options | None = None, *, in_any_folder: bool = False) -> "Service":
        """Unless it is to be the same `in_any_folder`, it has the agents that start in the working one."""
        from gateway.service import Service  # `check` does without it, and the store

        if self.kind and not self.path:
            host_of(self.kind[0])
            raise InvalidInput("--kind says what is in --path. Give a --path too.")
        folders = declare_folders(self.path or (), *self.kind or ())
        return Service(
            Environment.current(),
            config=self.config,
            state=self.state_dir,
            folders=folders,
            options=options,
            start=None if in_any_folder else working_directory(),
        )

    def agents(self, service: "Service") -> list[Agent]:
        """Return the agents that --agent names, or else every agent."""
        return service.agents() if self.agent is None else choose_agents(service.nameable(), self.agent)

    def here(self) -> "Scope":
        """Narrow a scope that names nothing to the working directory, if agents start or live there."""
        if self.agent or self.path or self.url:
            return self
        if (folder := working_directory()) is None:
            return self
        service = self.service(in_any_folder=True)
        homes = [
            a for a in service.agents() if a.live and not a.project and is_within(folder, a.real_workspace)
        ]
        if len(homes) == 1:
            return replace(self, agent=homes[0].id)
        return replace(self, path=[folder]) if is_project(folder, service.environment) else self

    def flags(self) -> list[str]:
        """The flags that make a later command act on the same things, from any directory."""
        places: list[tuple[str, Path | None]] = [("--path", path) for path in self.path or ()]
        places += [("--config", self.config), ("--state-dir", self.state_dir)]
        given = [(flag, str(path.absolute())) for flag, path in places if path]
        words = (
            *(("--kind", each) for each in self.kind or ()),
            ("--url", self.url),
            ("--gateway", self.gateway),
        )
        given += [(flag, value) for flag, value in words if value]
        return [word for pair in given for word in pair]

    def on_its_machine(self) -> "Scope":
        """The same agents, for a command that is run where they are."""
        if self.url is None:
            return self
        from gateway.cli.remote import gateway_name

        return Scope(agent=self.agent, gateway=gateway_name(self.url))

    @property
    def there(self) -> str:
        """The words that say where such a command is to be run, if that is not here."""
        return ", on the gateway's machine" if self.url else ""

    def whole(self) -> "Scope":
        """The same settings and state, on their own machine, with no choice of agents."""
        return replace(self.on_its_machine(), agent=None, path=None, kind=None)

    def setup_command(self) -> Command:
        """`setup` covers whole hosts on this machine, so it takes only the settings and the state folder."""
        return Command.of(PROGRAM, "setup", *self.whole().flags())

    def undo_command(self, execution_id: str) -> Command:
        return Command.of(PROGRAM, "undo", execution_id, "--yes", *self.whole().flags())

    def review_command(self) -> Command:
        """The `review` that covers the same agents, from any directory."""
        which = agent_option(self.agent) if self.agent else [] if self.path else ["--all"]
        return Command.of(PROGRAM, "review", *which, *self.on_its_machine().flags())

    def acts_outside_the_demo(self, fix: Command) -> bool:
        """Whether this is the demo and the command is a host's own, which would act on the real agent."""
        return self.is_demo and fix.words[0] not in (PROGRAM, "chmod")

    def with_flags_in_fix(self, finding: FindingT) -> FindingT:
        """Return the finding with this run's flags added to its command, if that needs them.

        A payload holds the command as printed. One that cannot be read back is left as it came.
        """
        if finding.advice and _FORGETTING.search(finding.advice):
            finding = finding.model_copy(update={"advice": self._with_flags_in_advice(finding.advice)})
        fix = Command.parse(finding.fix)
        if fix and self.acts_outside_the_demo(fix):
            return finding.model_copy(update={"fix": str(Command.of(PROGRAM, "explain", finding.code))})
        if fix is None or not fix.needs_run_flags:
            return finding
        if fix.words[1] in ("setup", "undo"):
            return finding.model_copy(update={"fix": str(fix.with_run_flags(*self.whole().flags()))})
        scope = self if fix.words[1] == "repair" else self.on_its_machine()
        return finding.model_copy(update={"fix": str(fix.with_run_flags(*scope.flags()))})

    def _with_flags_in_advice(self, advice: str) -> str:
        """Keep a quoted `forget` from acting on another state folder. `addressed` adds --gateway."""
        flags = replace(self.on_its_machine(), gateway=None).flags()
        return _FORGETTING.sub(lambda found: f"{found[0]} {Command.of(*flags)}".rstrip(), advice)


class _Command(TyperCommand):
    """Refuses a single-valued flag given twice, where Typer would silently keep the last.

    Typer has no public way to see a repeat, so this asks its parser, and pyproject.toml bounds its version.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for parameter, times in Counter(given).items():
            if times > 1 and not parameter.multiple:
                ctx.fail(f"{parameter.opts[0]} was given more than once.")
        return super().parse_args(ctx, args)

    def get_help(self, ctx: Any) -> str:
        """Name a flag's value after the flag, and leave out the Python types that Typer would show."""
        for parameter in self.params:
            if parameter.param_type_name == "argument":
                parameter.display_type_rich = lambda ctx: None  # type: ignore[attr-defined]
            elif not parameter.metavar and "|" not in (parameter.display_type(ctx) or ""):  # type: ignore[attr-defined]
                parameter.metavar = (parameter.name or "").upper()
        return super().get_help(ctx)


def command(app: typer.Typer, name: str, flags: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Register a function that takes a `Scope` first. It gets these `flags`, and those that all take."""
    shared = (*flags, "config", "state_dir", "gateway")
    refused = {} if "url" in flags else {"url": _HIDDEN_URL}

    def register(function: F) -> F:
        @wraps(function)
        def run(**arguments: Any) -> None:
            if refused and (url := arguments.pop("url")):
                raise _not_remote(url)
            function(_scope_of({flag: arguments.pop(flag) for flag in shared}), **arguments)

        own = list(inspect.signature(function).parameters.values())[1:]
        keyword = inspect.Parameter.KEYWORD_ONLY
        taken = {flag: _FLAGS[flag] for flag in shared} | refused
        added = [inspect.Parameter(flag, keyword, default=None, annotation=taken[flag]) for flag in taken]
        # Typer makes a command's flags from its function's signature and annotations.
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        app.command(name, cls=_Command)(run)
        return function

    return register


def _not_remote(url: str) -> InvalidInput:
    """Say that no gateway does this, and give the same command for the gateway's own machine."""
    refusal = "No gateway does this over the network. Run it on the gateway's own machine"
    try:
        flags = Scope(url=url).on_its_machine().flags()
    except DoctorError:
        return InvalidInput(f"{refusal}, without --url.")
    given = sys.argv[1:]
    at = next(at for at, word in enumerate(given) if word.partition("=")[0] == "--url")
    words = [*given[:at], *given[at + (1 if "=" in given[at] else 2) :]]
    return InvalidInput(f"{refusal}: {Command.of(PROGRAM, *flags, *words)}")


def _scope_of(given: dict[str, Any]) -> Scope:
    """Make a command's scope. A gateway supplies those of its flags that the command takes and lacks."""
    if given["gateway"] is None:
        return Scope(**given)
    from gateway.cli.gateways import enter

    served = enter(given["gateway"])
    inherited: dict[str, Any] = {
        "config": served.config and Path(served.config),
        "state_dir": served.state_dir and Path(served.state_dir),
    }
    if served.path and not given.get("path"):
        inherited |= {"path": list(map(Path, served.path)), "kind": served.kind}
    flags: dict[str, Any] = {
        flag: inherited.get(flag) if value is None else value for flag, value in given.items()
    }
    return Scope(**flags, is_demo=served.demo_home is not None)


def group(name: str | None = None, help_text: str | None = None) -> typer.Typer:
    """Make a set of commands under one word. Without a name, they stand at the top level."""
    return typer.Typer(
        name=name, cls=WholeSentences, help=help_text, no_args_is_help=True, rich_markup_mode=None
    )


def working_directory() -> Path | None:
    """None if it has been deleted."""
    try:
        return Path.cwd()
    except OSError as error:
        if error.errno == errno.EPERM:  # going on without this project could end in "Healthy"
            cause = "The system's privacy settings keep the doctor out of the working directory."
            raise InvalidInput(f"{cause} {PRIVACY_ADVICE}") from None
        return None


def require_yes(yes: bool, what: str) -> None:
    if not yes:
        raise InvalidInput(f"Nothing was changed. Add --yes to {what}.")
