"""`undo`: shows what the doctor did last, and takes it back."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import typer

from gateway.cli import curing
from gateway.cli.meters import short_path
from gateway.cli.output import EXIT_FAULT, confirm, say, say_json, styled
from gateway.cli.patches import for_terminal
from gateway.cli.repair import rollback_lines
from gateway.cli.scope import AsJson, Scope, command, group
from gateway.editing import apply, undo
from gateway.editing.undo import Execution
from gateway.models.when import local_time
from gateway.service import Service
from memory_doctor.changes.lines import utf8_of
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.redaction import shown
from memory_doctor.errors import NotFound
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.report.patch import PatchLine, unified_diff
from memory_doctor.secrets.known import KnownSecrets, secrets_in
from memory_doctor.text import sampled
from repair_executor import RollbackResult

commands = group()

_ACTIONS = {"repair.execute": "repair", "put_back": "putting back of lost lines"}
_WORST_FIRST = ("failed", "manual-required", "completed", "not-needed")


@command(commands, "undo")
def undo_command(
    scope: Scope,
    execution_id: Annotated[
        str | None, typer.Argument(metavar="[EXECUTION_ID]", help="By default the latest, of any agent.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Undo without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take back the last thing that the doctor did.

    That is a fix, a restore, a repair or an answer in `review`. It shows the change first.
    """
    service = scope.service()
    executions = [undo.describe(service, execution_id)] if execution_id else next(undo.latest(service), None)
    if executions is None:
        raise NotFound("There is nothing to undo.", reason="unknown_execution")
    stands = any(undo.stands(service, each.id) for each in executions)
    if stands and not as_json:
        say(*_preview(service, executions))
    asks = stands and not (yes or as_json) and curing.can_ask()
    if yes or (asks and confirm("Undo it?")):
        _take_back(scope, service, executions, as_json=as_json)
    elif as_json:
        say_json(_as_document(executions, []))
    elif asks or not stands:
        say("Nothing was changed." if asks else f"There is nothing of {executions[0].id} left to undo.")
    else:
        say("Nothing was changed. To undo it:", *(f"$ {scope.undo_command(each.id)}" for each in executions))


def _take_back(scope: Scope, service: Service, executions: Sequence[Execution], *, as_json: bool) -> None:
    results = [apply.rollback(service, each.id) for each in executions]
    if as_json:
        say_json(_as_document(executions, results))
    else:
        say(*(line for result in results for line in rollback_lines(result)))
    if all(each.status in ("completed", "not-needed") for each in results):
        return
    # What cannot be undone stays the latest, so the way past it is by id.
    newest, *before = [*islice(undo.latest(service), 2)] or [[]]
    if before and not as_json and any(each.id == executions[0].id for each in newest):
        flags = scope.whole().flags()
        say(
            "To see the one before it:",
            *(f"$ {Command.of(PROGRAM, 'undo', each.id, *flags)}" for each in before[0]),
        )
    raise typer.Exit(EXIT_FAULT)


def _preview(service: Service, executions: Sequence[Execution]) -> Iterator[str]:
    agents = {agent.id: agent for agent in service.nameable()}
    for execution in executions:
        agent, at = (
            agents.get(execution.agent_id),
            local_time(datetime.fromisoformat(execution.at).timestamp()),
        )
        action, name = (
            _ACTIONS.get(execution.action, execution.action),
            agent.name if agent else execution.agent_id,
        )
        yield f"{styled(shown(f'{name}: the {action} of {at}'), bold=True)}  {styled(execution.id, dim=True)}"
        known = known_secrets(service.diagnose(agent)) if agent and execution.files else {}
        workspace = str(agent.workspace) if agent else None
        yield from _file_lines(execution, workspace, known)
        if execution.kept:
            names = sampled(short_path(each, workspace) for each in execution.kept)
            yield shown(f"Waiting for review again: {names}.")
        yield ""


def _file_lines(execution: Execution, workspace: str | None, known: KnownSecrets) -> Iterator[str]:
    texts = (text for each in execution.files for text in (each.now, each.then) if text)
    secrets = {
        **known,
        **{value: kind for text in texts for value, kind in secrets_in(utf8_of(text)).items()},
    }
    for each in execution.files:
        name = short_path(each.path, workspace)
        patch = [PatchLine("remark", each.remark.encode())] if each.remark else []
        patch += unified_diff(name, each.now, each.then, secrets)
        yield from [styled(shown(name), bold=True)] if patch and patch[0].kind != "header" else []
        yield from for_terminal(patch)


def _as_document(executions: Sequence[Execution], results: Sequence[RollbackResult]) -> dict[str, Any]:
    """The answer of `repair rollback`, for all of these together. It holds no memory text."""
    restored = [each.restored for each in results if each.restored is not None]
    return {
        "executionId": executions[0].id,
        "agentId": executions[0].agent_id,
        "status": min((each.status for each in results), key=_WORST_FIRST.index, default="preview"),
        "steps": [step for each in results for step in each.steps],
        "reasons": [reason for each in results for reason in each.reasons],
        **({"restored": [path for paths in restored for path in paths]} if restored else {}),
        "executions": [
            {
                "executionId": each.id,
                "agentId": each.agent_id,
                "action": each.action,
                "at": each.at,
                "paths": list(map(shown, dict.fromkeys([*(file.path for file in each.files), *each.kept]))),
            }
            for each in executions
        ],
    }
