"""`fix`: shows the cures of every agent, and applies those that are accepted."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli import completion, curing, picking
from gateway.cli.cure_text import (
    agent_heading,
    names_of,
    refusal_lines,
    said_once,
    uncured_lines,
    waiting_lines,
    with_those_before,
)
from gateway.cli.moved_home import HomeCure
from gateway.cli.output import EXIT_FAULT, say, say_json, styled
from gateway.cli.progress import each_of
from gateway.cli.review_text import in_words, name_of
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, command, group
from gateway.cli.settling import settle
from gateway.cli.text_report import verdict
from gateway.editing import undo
from gateway.editing.apply import Outcome, claims_of, fingerprint_of, plan_all
from gateway.models.review import Kept, Unreviewed
from gateway.service import Service
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.gone import HOME_MOVED
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.agent import MovedHome
from memory_doctor.cures.context import Choices
from memory_doctor.cures.former_homes import MOVING_CODES, agent_to_move, successor_of
from memory_doctor.cures.overflow.cure import ROOM_CODES
from memory_doctor.cures.plan import Plan
from memory_doctor.cures.planner import plan_cures
from memory_doctor.cures.trial import LOSSES
from memory_doctor.errors import InvalidInput
from memory_doctor.report.merging import checked_by_none
from memory_doctor.text import counted, printable
from repair_executor import Actor

commands = group()


@command(commands, "fix", AGENT_FLAGS)
def fix(
    scope: Scope,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID|CODE]...",
            help="By default all errors and warnings.",
            autocompletion=completion.codes,
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Apply the safe cures, or all that are named.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Cover every agent, also in a project.")] = False,
    move: Annotated[
        list[str] | None,
        typer.Option(metavar="PART...", help="The ids of the parts that leave an overlong file."),
    ] = None,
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
    """Cure the faults that `doctor` finds. It shows each edit, and asks.

    Start here. `restore` is for going back to an exact earlier version, and `repair` is the part of `fix`
    that a gateway may do for someone on another machine.
    """
    if encoding is not None:
        _check_encoding(encoding)
    named, parts = _names_and_parts(names or [], move or [])
    # An id, a part or a home says by itself which agent is meant.
    is_specific = parts or new_home or (named and all("/" in n or n == HOME_MOVED.name for n in named))
    narrowed = scope if everything or is_specific else scope.here()
    service = narrowed.service()
    run = _Run(narrowed, service, Choices(encoding, parts), named, everything=everything)
    if new_home is not None:
        run = run.moving_to(new_home)
    asks = not yes and not as_json and curing.can_ask()
    if home := run.moved_home(is_first=not (yes or as_json)):
        if HomeCure(scope, service, home).run(fingerprint, yes=yes, as_json=as_json) and not as_json:
            replace(run, scope=replace(scope, agent=None), names=()).say_state()
        return
    if (yes or asks) and settle(service):
        run = replace(run, has_settled=True)
    plans = run.plan(fingerprint, offers_room=asks or not (yes or named))
    if not plans and not as_json:
        say(service.absence())
    elif yes or (asks and any(plan.cures for plan in plans)):
        run.apply(plans, asks=asks, as_json=as_json)
    elif as_json:
        say_json(curing.as_document(plans, [], fingerprint_of(plans)))
    else:
        run.preview(plans)
    if narrowed is not scope and not as_json:
        say(styled("That covers this project's agents. Add --all for every agent.", dim=True))


def _names_and_parts(names: Sequence[str], move: Sequence[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Sort the words after `--move a b`, since an option takes only one. Every code has a dot or a dash."""
    parts = [word for word in names if move and word.isalnum()]
    named = tuple(word for word in names if word not in parts)
    ids = frozenset(each for word in (*move, *parts) for each in word.split(","))
    return named or (ROOM_CODES if ids else ()), ids


@dataclass(frozen=True)
class _Run:
    scope: Scope
    service: Service
    choices: Choices
    names: tuple[str, ...]
    # With --new-home, the one agent to cure, which has the old folder as its former home.
    successor: Agent | None = None
    everything: bool = False
    # Whether an interrupted edit was settled first, which may have changed files.
    has_settled: bool = False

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

    def plan(self, fingerprint: str | None, *, offers_room: bool) -> list[Plan]:
        """Plan the named cures. The fingerprint may also be of the preview from which they were picked."""
        diagnoses = self._diagnose()
        plans = plan_all(diagnoses, self.choices, self.names, offers_room=offers_room)
        picking.check_names(self.names, plans)
        plans = picking.with_the_parts(plans, self.choices.parts) if self.choices.parts else plans
        unchosen = Choices(self.choices.encoding)
        wider = (plan_all(diagnoses, unchosen, names, offers_room=not names) for names in (self.names, ()))
        if fingerprint is None or any(fingerprint == fingerprint_of(each) for each in chain([plans], wider)):
            return plans
        raise curing.stale_preview()

    def _point_to_information(self, plans: Sequence[Plan]) -> None:
        """Say how to get the cures that wait until they are named."""
        planned = {each for plan in plans for cure in plan.cures for each in cure.finding_ids}
        waiting = Counter(each.partition("/")[0] for each in picking.information(plans) - planned)
        if sum(waiting.pop(code, 0) for code in LOSSES):
            say("Some text was removed, probably on purpose. To keep that change or put the text back:")
            say(f"$ {self.scope.review_command()}", "")
        if waiting:
            say("These are only information, so `fix` cures them only if you name them:")
            say(*(self._command([code]) for code in sorted(waiting)), "")

    def preview(self, plans: list[Plan]) -> None:
        curing.show(plans, with_parts=bool(self.names))
        uncured = partial(uncured_lines, scope=self.scope, named=self.names, with_faults=not self.names)
        left = said_once(plans, self.names, with_faults=not self.names)
        self._say_left([(plan, [*refusal_lines(plan), *uncured(plan)]) for plan in left])
        if not self.names:
            self._point_to_information(plans)
        if any(plan.cures for plan in plans):
            say("Nothing was changed.")
            self._point_to_choices(plans)
            self._point_to_cures(plans)
        else:
            what = "nothing" if self.names else "no error or warning"
            say(f"There is {what} that `fix` can cure.", _verdict(plans))

    def _point_to_choices(self, plans: Sequence[Plan]) -> None:
        choices = [with_those_before(p, [each for each in p.cures if each.cure.choice]) for p in plans]
        if any(choices) and self.names:
            say("To move other parts, add --move and their ids.")
        elif any(choices):
            names = names_of(list(chain(*choices)), picking.information(plans))
            say("To choose the parts that move:", self._command(names))

    def _point_to_cures(self, plans: Sequence[Plan]) -> None:
        cures = [each for plan in plans for each in plan.cures if each.paths]
        pinned = ("--yes", "--fingerprint", fingerprint_of(plans))
        safe = [] if self.names else [each for each in cures if each.cure.safety == "safe"]
        if safe:
            say(f"To apply the {counted(len(safe), 'safe cure')}:", self._command((), *pinned))
        if len(safe) < len(cures):
            is_implied = self.choices.parts and self.names == ROOM_CODES
            names = () if is_implied else self.names or names_of(cures, picking.information(plans))
            moved = [word for each in sorted(self.choices.parts) for word in ("--move", each)]
            say(f"To apply {'it' if len(cures) == 1 else f'all {len(cures):,}'}:")
            say(self._command(names, *moved, *pinned))

    def apply(self, plans: list[Plan], *, asks: bool, as_json: bool) -> None:
        to_keep: list[Unreviewed] = []
        chosen, outdated = (
            self._ask(plans, to_keep) if asks else (plans if self.names else picking.only_safe(plans), [])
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
            unchanged = "Nothing else was changed." if self.has_settled else "Nothing was changed."
            say(*([""] if outcomes or kept.execution_id else [unchanged, ""]))
            self._after(outcomes).say_state()
        is_unmet = not asks and any(
            picking.is_incurable(n, plans) or picking.stays_in_part(n, plans) for n in self.names
        )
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
        asked, claimed, declined = [], dict[str, str](), set[str]()
        for plan in (each for each in plans if each.cures or each.refusals):
            answers = curing.Answers(set(declined), self.choices.parts)
            again = partial(self._plan_for, dict(claimed))
            accepted = curing.ask(self.service, plan, partial(again, plan.diagnosis), answers, to_keep)
            claimed |= claims_of([accepted])
            declined |= picking.with_the_same_faults(answers.declined, plans)
            asked += [(accepted, again, answers)] if accepted.cures else []
        chosen, outdated = [], []
        for plan, again, answers in asked:
            agent = plan.diagnosis.agent
            fresh = again(self._diagnosis_of(agent), answers)
            if {each.fingerprint for each in plan.cures} <= {each.fingerprint for each in fresh.cures}:
                chosen.append(plan)
            else:
                outdated.append(Outcome(agent, plan.cures, failure=str(curing.stale_preview())))
        return chosen, outdated

    def _plan_for(self, claimed: dict[str, str], diagnosis: Diagnosis, answers: curing.Answers) -> Plan:
        choices = replace(self.choices, parts=answers.parts)
        return plan_cures(
            diagnosis, choices, named=self.names, declined=answers.declined, claimed=claimed, offers_room=True
        )

    def _after(self, outcomes: Sequence[Outcome]) -> "_Run":
        """The run whose state is reported. Until the notes are copied, the agent that reports them stays."""
        has_moved = any(each.id_of(p) for each in outcomes for p in each.cures if p.code in MOVING_CODES)
        if self.successor and has_moved:
            return replace(self, scope=replace(self.scope, agent=self.successor.id), successor=None)
        return self

    def say_state(self) -> None:
        """Diagnose again, and say what is left and the new verdict."""
        diagnoses = self._diagnose()
        # What was named is tried again too, so that its refusal is told.
        faults = (
            each.id for one in diagnoses for each in one.identified if each.problem.code.severity != "info"
        )
        named = {*faults, *(self.names if not self.choices.parts else ())}
        plans = plan_all(diagnoses, Choices(self.choices.encoding), named)
        left_out = picking.information(plans)
        self._say_left(
            [
                (
                    p,
                    [
                        *waiting_lines(p, self.scope, self._options, left_out),
                        *refusal_lines(p),
                        *uncured_lines(p, self.scope, self.names, with_faults=True),
                    ],
                )
                for p in said_once(plans, self.names, with_faults=True)
            ]
        )
        self._point_to_information(plans)
        say(_verdict(plans))

    def _say_left(self, left: Sequence[tuple[Plan, list[str]]]) -> None:
        if any(lines for _, lines in left):
            say(styled("What `fix` leaves to you", bold=True), "")
        for plan, lines in left:
            if lines:
                say(agent_heading(plan.diagnosis.agent), *lines, "")

    def _diagnose(self) -> list[Diagnosis]:
        agents = [self.successor] if self.successor else self.scope.agents(self.service)
        return list(map(self._diagnosis_of, each_of(agents, "Checking")))

    def _diagnosis_of(self, agent: Agent) -> Diagnosis:
        return self.service.diagnose(agent, run_git=True)

    @property
    def _options(self) -> list[str]:
        given = (("--encoding", self.choices.encoding), ("--new-home", self.successor and self.successor.id))
        return [word for flag, value in given if value for word in (flag, str(value))]

    def _command(self, names: Sequence[str], *more: str) -> str:
        which = agent_option(self.scope.agent) if self.scope.agent else ["--all"] if self.everything else []
        return f"$ {Command.of(PROGRAM, 'fix', *names, *which, *self._options, *self.scope.flags(), *more)}"


def _verdict(plans: Sequence[Plan]) -> str:
    return verdict(checked_by_none([plan.diagnosis.report() for plan in plans]))


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(f"--encoding: '{printable(name)}' is no text encoding, such as cp1252.") from None
