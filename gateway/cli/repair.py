"""`repair preview`, `repair execute` and `repair rollback`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.output import EXIT_FAULT, say, say_json, styled
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Scope, Yes, command, group, require_yes
from gateway.cli.sources import Local, source_of
from memory_doctor import RepairPreview
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.text import counted

if TYPE_CHECKING:
    from gateway.client import Client
    from repair_executor.results import ExecutionResult, RollbackResult, StepResult

commands = group("repair", "Create missing files, also from another machine. It never edits.")

_UNDONE = {
    "completed": "{} is undone.",
    "not-needed": "There is nothing left to undo of {}.",
    "manual-required": "{} could not be undone in full. What is named above stays, for you to look at.",
    "failed": "{} could not be undone. Try again once the cause above is removed.",
}

ProposalIds = Annotated[
    list[str] | None,
    typer.Option("--proposal-id", metavar="ID", help="A proposal to select, from the preview. Repeatable."),
]
Fingerprint = Annotated[
    str | None, typer.Option(metavar="F", help="From the preview. By default the current one.")
]


@command(commands, "preview", REMOTE_FLAGS)
def preview(scope: Scope, proposal_ids: ProposalIds = None, as_json: AsJson = False) -> None:
    """Show what a repair would create, for every agent or for one. Changes nothing."""
    with source_of(scope) as source:
        if scope.agent or proposal_ids:
            previews = [source.preview(scope.agent, proposal_ids or None)]
        else:
            previews = _default_first(source)
    first, *others = previews
    if as_json:
        say_json(first.to_json() | ({"others": others} if others else {}))
        return
    useful = [each for each in previews if any(row.would_mutate for row in each.proposals)]
    for number, each in enumerate(useful if others else previews):
        say(*[""] if number else [])
        _say_preview(each, proposal_ids or [], scope)
    if others and (rest := len(previews) - len(useful)):
        agents = counted(rest, "other agent" if useful else "agent")
        say(f"For {agents}, nothing can be repaired by creating a file or a folder.")


def _default_first(source: "Local | Client") -> list[RepairPreview]:
    """Every agent's preview. That of the agent which `repair execute` takes by default comes first."""
    previews = source.previews()
    if len(previews) == 1:
        return previews
    try:
        default = source.preview(None).agent_id
    except (InvalidInput, NotFound):
        if not previews:
            raise
        return previews
    return sorted(previews, key=lambda each: each.agent_id != default)


@command(commands, "execute", REMOTE_FLAGS)
def execute(
    scope: Scope,
    proposal_ids: ProposalIds = None,
    everything: Annotated[bool, typer.Option("--all", help="Every supported proposal.")] = False,
    yes: Yes = False,
    preview_fingerprint: Fingerprint = None,
    audit_plan_fingerprint: Fingerprint = None,
    execution_id: Annotated[str | None, typer.Option(metavar="ID", help="Makes a retry safe.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create the selected files and directories."""
    from repair_executor import RepairRequest

    if everything == bool(proposal_ids):
        raise InvalidInput("Give either --proposal-id or --all.")
    require_yes(yes, "execute the repair")
    request = RepairRequest(
        tuple(proposal_ids or ()), preview_fingerprint, audit_plan_fingerprint, execution_id
    )
    with source_of(scope) as source:
        result = (source.execute_all if everything else source.execute)(scope.agent, request)
        if result is None:
            _say_nothing_to_do(source.preview(scope.agent), as_json)
            return
    if as_json:
        say_json(result)
    else:
        _say_result(result, scope)
    if result.status not in ("success", "idempotent"):
        raise typer.Exit(EXIT_FAULT)


@command(commands, "rollback")
def rollback(
    scope: Scope,
    execution_id: Annotated[str, typer.Argument(help="As the repair or edit printed it.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Undo an execution, as `undo EXECUTION_ID --yes` does."""
    from gateway.editing import apply

    require_yes(yes, "roll the repair back")
    result = apply.rollback(scope.service(), execution_id)
    if as_json:
        say_json(result)
    else:
        say(*rollback_lines(result))
    if result.status in ("failed", "manual-required"):
        raise typer.Exit(EXIT_FAULT)


def rollback_lines(result: "RollbackResult") -> list[str]:
    return [
        *(f"  restored {path}" for path in result.restored or ()),
        *_step_lines(result.steps),
        # A repair's reasons only repeat what its steps say.
        *(() if result.restored is None else result.reasons),
        _UNDONE[result.status].format(result.execution_id),
    ]


def _say_preview(shown: RepairPreview, chosen: list[str], scope: Scope) -> None:
    say(styled(shown.agent_id, bold=True), "")
    for number, row in enumerate(shown.proposals, start=1):
        if row.would_mutate:
            say(f"{number:3}. {styled(row.id, 'green' if row.supported else None)}  for {row.source_code}")
            blocked = row.block_reason and f"This cannot be done: {row.block_reason}"
            details = (row.description, row.target_path, blocked or row.outcome)
            say(*(f"     {detail}" for detail in details if detail), "")
    offered = {row.source_code for row in shown.proposals if row.would_mutate}
    if codes := [row.source_code for row in shown.proposals if row.source_code not in offered]:
        doctor = Command.of(PROGRAM, "doctor", *agent_option(shown.agent_id), *scope.flags())
        say(f"No repair is offered for {', '.join(codes)}. To see what to do: {doctor}", "")
    if not shown.summary.supported:
        say("Nothing of this agent's can be repaired by creating a file or a folder.")
        return
    selection = [word for each in chosen for word in ("--proposal-id", each)] or ["--all"]
    pinned = [
        "--preview-fingerprint",
        shown.preview_fingerprint,
        "--audit-plan-fingerprint",
        shown.audit_plan_fingerprint,
    ]
    repair = Command.of(
        PROGRAM, "repair", "execute", f"--agent={shown.agent_id}", *selection, *pinned, "--yes"
    )
    say("Nothing was changed. To execute exactly this:", f"$ {repair.with_run_flags(*scope.flags())}")


def _say_nothing_to_do(shown: RepairPreview, as_json: bool) -> None:
    if as_json:
        say_json({"agentId": shown.agent_id, "status": "nothing-to-do", "noWritePerformed": True})
    else:
        say(f"{shown.agent_id} has nothing that a repair could create, so nothing was changed.")


def _say_result(result: "ExecutionResult", scope: Scope) -> None:
    if result.status == "idempotent":
        say(f"{result.execution_id} has already succeeded, so nothing was changed.")
    elif result.status == "success":
        say(
            *_step_lines(result.steps),
            f"Created {counted(result.summary.write_succeeded, 'file or folder', 'files or folders')}.",
        )
        say(*result.outcomes or ())
    else:
        say(*_step_lines(result.steps), *result.reasons)
        left = "Some of what it created stays." if result.status == "partial-write" else "It left nothing."
        say(f"The repair {result.execution_id} failed. {left}")
    say(f"{result.agent_id} now has {result.validation.in_words()}.")
    if result.status == "success":
        undo = scope.undo_command(result.execution_id)
        say(f"To undo it{scope.there}: {undo}")


def _step_lines(steps: Iterable["StepResult"]) -> list[str]:
    return [
        f"  {'created' if step.status == 'succeeded' else step.status:8} {step.target_path}"
        + (f"  ({step.message})" if step.message and step.stage == "rollback" else "")
        for step in steps
    ]
