"""`setup`, which registers the hook with each host, and `hook`, which `main` usually runs by itself."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from gateway import hook
from gateway.cli.curing import can_ask
from gateway.cli.history import first_copies_notice
from gateway.cli.output import EXIT_FAULT, confirm, say, say_json, styled
from gateway.cli.scope import AsJson, Scope, Yes, command, group
from gateway.models.history import Snapshot
from gateway.service import Service
from gateway.setup import Registrar, Registration
from memory_doctor import Finding
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.host import host_of
from memory_doctor.text import counted, printable
from memory_doctor.watch.plan import setups
from memory_doctor.watch.status import WATCH_BROKEN

commands = group()


@command(commands, "setup")
def setup(
    scope: Scope,
    yes: Yes = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the hook away again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have your agents' hosts run the doctor in every conversation."""
    service = scope.service(in_any_folder=True)
    config = scope.config.absolute() if scope.config else None
    registrar = Registrar(service, lambda kind: hook.command(kind, service.state_dir, config), remove)
    hosts = registrar.plan()
    has_changes = any(each.plan.changes_anything for each in hosts)
    if not as_json:
        say(*_plan_lines(hosts, removes=remove))
    goes_on = yes or (has_changes and not as_json and can_ask() and confirm("Go ahead?"))
    hosts = [registrar.apply(each) for each in hosts] if goes_on else hosts
    watches = goes_on and bool(hosts) and not remove
    taken = [service.snapshot(agent) for agent in service.agents()] if watches else []
    if as_json:
        say_json({"hosts": list(map(_as_json, hosts)), "snapshots": [each.to_json() for each in taken]})
    elif goes_on:
        obstacles = _obstacles(service) if watches else {}
        for each in hosts:
            say(*_outcome_lines(each, obstacles.get(each.host.kind), removes=remove))
        say(*_snapshot_lines(taken))
    elif has_changes:
        again = Command.of(PROGRAM, "setup", *(["--remove"] if remove else []), *scope.flags(), "--yes")
        say("Nothing was changed. To go ahead:", f"$ {again}")
    if any(each.failure for each in hosts):
        raise typer.Exit(EXIT_FAULT)


@command(commands, "hook")
def run_hook(
    scope: Scope,
    host: Annotated[
        str, typer.Option(metavar="KIND", help="The calling host. By default its input tells.")
    ] = "",
) -> None:
    """Take a snapshot and report faults. `setup` registers this.

    The host gives its JSON on standard input.
    """
    from gateway.hook.main import main

    main(["--host", host, *scope.flags()])


def _plan_lines(hosts: Sequence[Registration], *, removes: bool) -> Iterator[str]:
    if not hosts:
        titles = ", ".join(host_of(kind).title for kind in setups())
        yield f"No host was found. These can be watched: {titles}."
    for each in hosts:
        plan = each.plan
        lines = [
            *(f"write  {path}" for path in plan.files),
            *(f"run    {line}" for line in plan.commands),
            *(f"delete {path}" for path in plan.deletions),
            *(line for step in plan.steps for line in _step_lines(step)),
        ]
        settled = "The hook is not registered." if removes else "The hook is registered."
        yield styled(each.host.title, bold=True)
        yield from (f"  {printable(line)}" for line in lines or [each.failure or settled])
        yield ""


def _step_lines(step: str) -> list[str]:
    first, *to_paste = step.split("\n")
    return [f"you    {first}", *(f"         {line}" for line in to_paste)]


def _outcome_lines(done: Registration, obstacle: Finding | None, *, removes: bool) -> Iterator[str]:
    title, steps = done.host.title, done.plan.steps
    if done.failure:
        yield f"{title}: {styled('failed', 'red')}. {printable(done.failure)}"
    elif steps:
        yield f"{title}: {styled('waits for you', 'yellow')}. See the lines marked `you` above."
    elif obstacle:
        yield f"{title}: {styled('not watched', 'yellow')}. {obstacle.message} {obstacle.advice}"
    else:
        yield f"{title}: {'not watched' if removes else styled('watched', 'green')}."


def _obstacles(service: Service) -> dict[str, Finding]:
    """What still keeps the hook from firing, for each kind of host that has no watched agent."""
    diagnoses = [service.diagnose(agent) for agent in service.agents()]
    working = {each.agent.kind for each in diagnoses if each.facts.sections.get("watched")}
    return {
        diagnosis.agent.kind: finding
        for diagnosis in diagnoses
        for finding in diagnosis.findings
        if finding.code == WATCH_BROKEN.name and diagnosis.agent.kind not in working
    }


def _snapshot_lines(taken: Sequence[Snapshot]) -> Iterator[str]:
    if recorded := [each for each in taken if not each.skipped]:
        notes, agents = sum(each.notes for each in recorded), counted(len(recorded), "agent")
        what = f"{counted(notes, 'note')}, in {agents}" if notes else f"the files of {agents}"
        yield f"Took a snapshot of {what}."
    yield from (first_copies_notice(each.first_copies_in) for each in taken if each.first_copies_in)


def _as_json(each: Registration) -> dict[str, Any]:
    plan = each.plan
    return {
        "kind": each.host.kind,
        "files": list(map(str, plan.files)),
        "commands": list(map(str, plan.commands)),
        "deletions": list(map(str, plan.deletions)),
        "steps": list(plan.steps),
        "applied": each.applied,
    } | ({"failure": each.failure} if each.failure else {})
