"""`fix`: shows the cures of every agent, and applies those that are accepted."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli import curing
from gateway.cli.cure_text import (
    agent_heading,
    names_of,
    refusal_lines,
    uncured_lines,
    waiting_lines,
    without_cure,
)
from gateway.cli.moved_home import HomeCure
from gateway.cli.output import EXIT_FAULT, say, say_json, styled, wait_showing_progress
from gateway.cli.review_text import in_words, name_of
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Scope, command, group
from gateway.cli.text_report import verdict
from gateway.editing import undo
from gateway.editing.apply import Outcome, claims_of, fingerprint_of, plan_all, recover
from gateway.models.review import Kept, Unreviewed
from gateway.service import Service
from memory_doctor import Agent, Diagnosis
from memory_doctor.catalog import code_named
from memory_doctor.changes.findings import MOST_FILES_APART
from memory_doctor.changes.gone import HOME_MOVED
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.agent import MovedHome
from memory_doctor.cures.context import Choices
from memory_doctor.cures.former_homes import MOVING_CODES, agent_to_move, successor_of
from memory_doctor.cures.plan import Plan, Planned, Refusal
from memory_doctor.cures.planner import plan_cures
from memory_doctor.cures.trial import LOSSES
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.text import counted, printable
from repair_executor import Actor

commands = group()


@command(commands, "fix", REMOTE_FLAGS)
def fix(
    scope: Scope,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID|CODE]...", help="The findings to cure. By default all.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Apply the safe cures, or all that are named.")] = False,
    fingerprint: Annotated[
        str | None, typer.Option(metavar="F", help="Refuse unless the cures are those of this preview.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding of files that are not UTF-8.")
    ] = None,
    new_home: Annotated[
        str | None,
        typer.Option(metavar="AGENT|DIR", help="The new folder or agent of a project that has gone."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the cure of each fault as a diff, and apply those that you accept."""
    curing.refuse_url(scope, "fix")
    service = scope.service()
    if encoding is not None:
        _check_encoding(encoding)
    run = _Run(scope, service, Choices(encoding), tuple(names or ()))
    if new_home is not None:
        run = run.moving_to(new_home)
    asks = not yes and not as_json and curing.can_ask()
    if home := run.moved_home(is_first=not (yes or as_json)):
        if HomeCure(scope, service, home).run(fingerprint, yes=yes, as_json=as_json) and not as_json:
            replace(run, scope=replace(scope, agent=None), names=()).say_state()
        return
    if yes or asks:
        recover(service)
    plans = run.plan(fingerprint)
    if not plans and not as_json:
        say(service.absence())
    elif yes or (asks and any(plan.cures for plan in plans)):
        run.apply(plans, asks=asks, as_json=as_json)
    elif as_json:
        say_json(curing.as_document(plans, [], fingerprint_of(plans)))
    else:
        run.preview(plans)


@dataclass(frozen=True)
class _Run:
    scope: Scope
    service: Service
    choices: Choices
    names: tuple[str, ...]
    # With --new-home, the one agent to cure, which has the old folder as its former home.
    successor: Agent | None = None

    def moving_to(self, new_home: str) -> "_Run":
        """The run that copies the notes of the scope's gone project. Naming its home names that cure."""
        old = agent_to_move(self.scope.agents(self.service))
        folder = Path(os.path.realpath(self.service.environment.expand(new_home, Path.cwd())))
        successor = successor_of(old, self.service.agents(), new_home, folder)
        names = tuple(dict.fromkeys((*MOVING_CODES, *self.names)))
        return replace(self, scope=replace(self.scope, agent=old.id), names=names, successor=successor)

    def moved_home(self, *, is_first: bool) -> MovedHome | None:
        """The home folder that has moved, if its cure is named, or `is_first` of all that are shown."""
        is_named = any(name.partition("/")[0] == HOME_MOVED.name for name in self.names)
        agents = self.scope.agents(self.service) if is_named or (is_first and not self.names) else []
        home = next((each for each in agents if isinstance(each, MovedHome)), None)
        if home and len(self.names) > 1:
            raise InvalidInput(f"Cure {HOME_MOVED.name} by itself, since the other findings depend on it.")
        is_open = home and any(not each.dismissed for each in self.service.diagnose(home).identified)
        return home if is_open else None

    def plan(self, fingerprint: str | None) -> list[Plan]:
        """Plan the named cures. The fingerprint may be of their preview, or of the preview of all."""
        diagnoses = self._diagnose()
        _check_names(self.names, diagnoses)
        plans = self._plan_all(diagnoses, self.names)
        if fingerprint in (None, fingerprint_of(plans)):
            return plans
        if self.names and fingerprint == fingerprint_of(self._plan_all(diagnoses)):
            return plans
        raise curing.stale_preview()

    def _plan_all(self, diagnoses: Sequence[Diagnosis], names: Sequence[str] = ()) -> list[Plan]:
        return plan_all(diagnoses, self.choices, names, () if names else _left_to_review(diagnoses))

    def _point_to_review(self, plans: Sequence[Plan]) -> None:
        if files := sum(_left_to_review([plan.diagnosis for plan in plans]).values()):
            say(f"{counted(files, 'file')} lost lines with no sign of an accident. To go through them:")
            say(f"$ {self.scope.review_command()}", "")

    def preview(self, plans: list[Plan]) -> None:
        curing.show(plans)
        self._say_left(
            [(p, [*refusal_lines(p, self.names), *uncured_lines(p, self.scope, self.names)]) for p in plans]
        )
        if not self.names:
            self._point_to_review(plans)
        cures = [each for plan in plans for each in plan.cures]
        if not cures:
            say("There is nothing that `fix` can cure.", _verdict(plans))
            return
        say("Nothing was changed.")
        safe = [] if self.names else [each for each in cures if each.cure.safety == "safe"]
        if safe:
            say(f"To apply the {counted(len(safe), 'safe cure')}:", self._command((), plans))
        if len(safe) < len(cures):
            names = self.names or names_of(cures, _left_to_review([plan.diagnosis for plan in plans]))
            say(
                f"To apply {'it' if len(cures) == 1 else f'all {len(cures):,}'}:", self._command(names, plans)
            )

    def apply(self, plans: list[Plan], *, asks: bool, as_json: bool) -> None:
        to_keep: list[Unreviewed] = []
        chosen, outdated = (
            self._ask(plans, to_keep) if asks else (plans if self.names else _only_safe(plans), [])
        )
        if not asks and not as_json:
            curing.show(chosen)
        kept = self._keep(to_keep)
        outcomes = [*curing.apply_all(self.service, chosen), *outdated]
        made = (kept.execution_id, *(each for outcome in outcomes for each in outcome.execution_ids))
        undo.join(self.service, [each for each in made if each])
        if as_json:
            say_json(curing.as_document(plans, outcomes, fingerprint_of(plans)))
            curing.warn_of_snapshots(outcomes)
        else:
            curing.say_outcomes(outcomes, self.scope)
            say(*([""] if outcomes or kept.execution_id else ["Nothing was changed.", ""]))
            self._after(outcomes).say_state()
        is_unmet = not asks and any(_is_incurable(n, plans) or _stays_in_part(n, plans) for n in self.names)
        if is_unmet or kept.changed or any(each.failure for each in outcomes):
            raise typer.Exit(EXIT_FAULT)

    def _keep(self, items: Sequence[Unreviewed]) -> Kept:
        kept = self.service.keep(items, Actor.local())
        if kept.execution_id:
            say(f"Kept {in_words([each for each in items if each.real_path not in kept.changed])}. To undo:")
            say(f"  $ {self.scope.undo_command(kept.execution_id)}")
        for item in (each for each in items if each.real_path in kept.changed):
            say(f"{name_of(item)} has changed while you were asked, and was not kept.")
        return kept

    def _ask(self, plans: list[Plan], to_keep: list[Unreviewed]) -> tuple[list[Plan], list[Outcome]]:
        """Return the accepted plans that still hold, and a failure for each of the others.

        The answers may take long, and a cure also rests on files that it does not write, such as the source
        of a copy. The executor checks only those that it writes, so the cures are planned once more.
        """
        asked: list[tuple[Plan, dict[str, str], set[str]]] = []
        left_out = () if self.names else _left_to_review([plan.diagnosis for plan in plans])
        for plan in plans:
            claimed = claims_of(each[0] for each in asked)
            again = partial(self._plan_without, plan.diagnosis, claimed, left_out)
            accepted, declined = curing.ask(self.service, plan, again, to_keep)
            asked.append((accepted, claimed, declined))
        chosen, outdated = [], []
        for plan, claimed, declined in (each for each in asked if each[0].cures):
            agent = plan.diagnosis.agent
            fresh = self._plan_without(self._diagnosis_of(agent), claimed, left_out, declined)
            if {each.fingerprint for each in plan.cures} <= {each.fingerprint for each in fresh.cures}:
                chosen.append(plan)
            else:
                outdated.append(Outcome(agent, plan.cures, failure=str(curing.stale_preview())))
        return chosen, outdated

    def _plan_without(
        self, diagnosis: Diagnosis, claimed: dict[str, str], *declined: Collection[str]
    ) -> Plan:
        ids = set[str]().union(*declined)
        return plan_cures(diagnosis, self.choices, named=self.names, declined=ids, claimed=claimed)

    def _after(self, outcomes: Sequence[Outcome]) -> "_Run":
        """The run whose state is reported. Until the notes are copied, the agent that reports them stays."""
        has_moved = any(each.id_of(p) for each in outcomes for p in each.cures if p.code in MOVING_CODES)
        if self.successor and has_moved:
            return replace(self, scope=replace(self.scope, agent=self.successor.id), successor=None)
        return self

    def say_state(self) -> None:
        """Diagnose again, and say what is left and the new verdict."""
        plans = self._plan_all(self._diagnose())
        left_out = _left_to_review([plan.diagnosis for plan in plans])
        self._say_left(
            [
                (
                    p,
                    [
                        *waiting_lines(p, self.scope, self._options, left_out),
                        *refusal_lines(p, self.names),
                        *uncured_lines(p, self.scope),
                    ],
                )
                for p in plans
            ]
        )
        self._point_to_review(plans)
        say(_verdict(plans))

    def _say_left(self, left: Sequence[tuple[Plan, list[str]]]) -> None:
        if any(lines for _, lines in left):
            say(styled("What is left", bold=True), "")
        for plan, lines in left:
            if lines:
                say(agent_heading(plan.diagnosis.agent), *lines, "")

    def _diagnose(self) -> list[Diagnosis]:
        agents = [self.successor] if self.successor else self.scope.agents(self.service)
        return list(map(self._diagnosis_of, agents))

    def _diagnosis_of(self, agent: Agent) -> Diagnosis:
        return wait_showing_progress(self.service.start_diagnosis(agent, run_git=True), agent.id)

    @property
    def _options(self) -> list[str]:
        given = (("--encoding", self.choices.encoding), ("--new-home", self.successor and self.successor.id))
        return [word for flag, value in given if value for word in (flag, str(value))]

    def _command(self, names: Sequence[str], plans: Sequence[Plan]) -> str:
        agent = agent_option(self.scope.agent) if self.scope.agent else []
        pinned = ("--yes", "--fingerprint", fingerprint_of(plans))
        return f"$ {Command.of(PROGRAM, 'fix', *names, *agent, *self._options, *self.scope.flags(), *pinned)}"


def _left_to_review(diagnoses: Sequence[Diagnosis]) -> dict[str, int]:
    """By id, the number of files of each loss that is mere information, if they would bury the faults."""
    files = {
        each.id: len(each.problem.places) or 1
        for diagnosis in diagnoses
        for each in diagnosis.identified
        if each.problem.code.name in LOSSES and each.problem.code.severity == "info"
    }
    return files if sum(files.values()) > MOST_FILES_APART else {}


def _is_incurable(name: str, plans: Sequence[Plan]) -> bool:
    """Whether there are findings of this id or code, and not one of them has a cure."""

    def names(offers: Iterable[Planned | Refusal]) -> bool:
        return any(name in (each.code, *each.finding_ids) for each in offers)

    if any(names(plan.cures) for plan in plans):
        return False
    return any(names(r for r in p.refusals if not r.is_waiting) or without_cure(p, [name]) for p in plans)


def _stays_in_part(name: str, plans: Sequence[Plan]) -> bool:
    """Whether an error or warning of this id or code is refused its cure, or outlasts it."""
    refused = [each for plan in plans for each in plan.refusals if not each.is_waiting]
    partly = [each for plan in plans for each in plan.cures if each.cure.is_partial]
    left: list[Planned | Refusal] = [*refused, *partly]
    return any(name in (each.code, *each.finding_ids) and _is_serious(each.code) for each in left)


def _is_serious(code: str) -> bool:
    return code_named(code).severity != "info"


def _only_safe(plans: Sequence[Plan]) -> list[Plan]:
    return [replace(p, cures=tuple(each for each in p.cures if each.cure.safety == "safe")) for p in plans]


def _verdict(plans: Sequence[Plan]) -> str:
    return verdict([plan.diagnosis.summary for plan in plans])


def _check_names(names: Sequence[str], diagnoses: Sequence[Diagnosis]) -> None:
    ids = {each.id for diagnosis in diagnoses for each in diagnosis.identified}
    for name in names:
        code_named(name.partition("/")[0])
        if "/" in name and name not in ids:
            raise NotFound(f"No finding has the id {printable(name)}. It may have been cured already.")


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(f"--encoding: '{printable(name)}' is no text encoding, such as cp1252.") from None
