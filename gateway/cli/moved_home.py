"""`fix` for a home folder that has moved: one preview and one answer for all of its agents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import typer

from gateway.cli import curing
from gateway.cli.cure_text import refusal_lines
from gateway.cli.meters import short_path
from gateway.cli.output import EXIT_FAULT, confirm, say, say_json, styled
from gateway.cli.scope import Scope
from gateway.cli.settling import settle
from gateway.editing import moved_home, undo
from gateway.editing.apply import Outcome, fingerprint_of, plan_all
from gateway.service import Service
from memory_doctor import Agent
from memory_doctor.changes.gone import HOME_MOVED
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.agent import MovedHome
from memory_doctor.core.redaction import shown
from memory_doctor.cures.context import Choices
from memory_doctor.cures.former_homes import MOVING_CODES
from memory_doctor.cures.plan import Plan
from memory_doctor.text import counted


@dataclass(frozen=True)
class HomeCure:
    scope: Scope
    service: Service
    home: MovedHome

    def run(self, fingerprint: str | None, *, yes: bool, as_json: bool) -> bool:
        """Show the cure, and apply it if that is accepted. Says whether it was."""
        asks = not yes and not as_json and curing.can_ask()
        if yes or asks:
            settle(self.service)
        plans = self._plan()
        if fingerprint not in (None, fingerprint_of(plans)):
            raise curing.stale_preview()
        if not as_json:
            say(*self._lines(plans))
        if yes or (asks and confirm("Apply this cure?")):
            if asks and fingerprint_of(self._plan()) != fingerprint_of(plans):
                raise curing.stale_preview()
            self._apply(plans, as_json=as_json)
            return True
        if as_json:
            say_json(self._document(plans, [], 0))
        elif not asks:
            pinned = (*self.scope.flags(), "--yes", "--fingerprint", fingerprint_of(plans))
            say(
                "Nothing was changed. To apply it:",
                f"$ {Command.of(PROGRAM, 'fix', HOME_MOVED.name, *pinned)}",
            )
        return False

    def _plan(self) -> list[Plan]:
        agents = (moved_home.successor_of(self.service, each) for each in self.home.memories)
        return plan_all(map(self.service.diagnose, agents), Choices(), MOVING_CODES)

    def _lines(self, plans: Sequence[Plan]) -> Iterator[str]:
        yield f"{styled('review', 'yellow', bold=True)}  {HOME_MOVED.name}"
        for memory, plan in zip(self.home.memories, plans, strict=True):
            files = len({path for each in plan.cures for path in each.paths})
            old, new = (short_path(str(each.workspace)) for each in (memory, plan.diagnosis.agent))
            yield from [shown(f"Copy {counted(files, 'note')} from {old} to {new}.")] if files else []
            yield from refusal_lines(plan)
        olds = [old for _, old in self.home.histories]
        for folder in dict.fromkeys(olds):
            yield shown(f"Carry over the history of {counted(olds.count(folder), 'agent')} from {folder}.")
        yield "The old folders stay as they are. You can delete them once you have checked the copies."
        yield ""

    def _apply(self, plans: Sequence[Plan], *, as_json: bool) -> None:
        outcomes: list[Outcome] = []
        waiting: list[Agent] = []
        for memory, plan in zip(self.home.memories, plans, strict=True):
            applied = curing.apply_all(self.service, [plan])
            outcomes += applied
            if plan.refusals or any(each.failure for each in applied):
                waiting.append(memory)
            else:
                moved_home.mark_carried(self.service, memory, next(iter(applied), None))
        undo.join(self.service, [each for outcome in outcomes for each in outcome.execution_ids])
        carried = moved_home.carry_history(self.service, self.home, waiting)
        if as_json:
            say_json(self._document(plans, outcomes, carried))
        else:
            curing.say_outcomes(outcomes, self.scope)
            say(*([f"Carried over the history of {counted(carried, 'agent')}."] if carried else []), "")
        if waiting:
            raise typer.Exit(EXIT_FAULT)

    def _document(self, plans: Sequence[Plan], outcomes: Sequence[Outcome], carried: int) -> dict[str, Any]:
        histories = {"found": len(self.home.histories), "carried": carried}
        return curing.as_document(plans, outcomes, fingerprint_of(plans)) | {"histories": histories}
