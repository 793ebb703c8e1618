"""`review`: shows what the agents have learnt, changed or dropped, and keeps or reverts it."""

import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli import curing, keys
from gateway.cli.cure_text import cure_lines
from gateway.cli.meters import short_path
from gateway.cli.output import EXIT_FAULT, say, say_json, styled, warn
from gateway.cli.past import PATH_HELP
from gateway.cli.progress import each_of
from gateway.cli.review_text import Entry, ReviewText, entries_of, in_words, name_of
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, command, group
from gateway.cli.settling import settle
from gateway.editing import answers, undo
from gateway.editing.answers import Answered
from gateway.models.changes import Files
from gateway.models.review import Unreviewed
from gateway.service import Service
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.findings import MOST_FILES_APART
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.redaction import shown
from memory_doctor.cures.cure import NoCure
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.git import project_of
from memory_doctor.files.questions import real_path
from memory_doctor.text import counted, sampled
from repair_executor import Actor

commands = group()

# Each key's words in the question, and in the help.
_KEYS = {
    "k": ("[k]eep", "keep: the change stays, and what it lost is no longer reported"),
    "r": (
        "[r]evert",
        "revert: go back to the reviewed text, or to just before a loss; a new file is removed",
    ),
    "p": ("[p]ut lost lines back", "put the lost lines back, and keep all that was added"),
    "s": ("[s]kip", "skip: it is asked about again next time"),
    "d": ("[d]iffs", "show the diffs of these files"),
    "e": ("[e]ach", "ask about each of these files"),
    "a": ("keep [a]ll the rest", "keep this change and all that follow"),
    "q": ("[q]uit", "quit: the answers so far hold"),
    "?": ("[?]", "show this help; `memory-doctor undo` takes back the last answer"),
}
_FINDING_ID = re.compile(r"history\.\w+/[0-9a-f]+")
# As in `git add -p`.
_SAME_AS = {"y": "k", "n": "s"}


@command(commands, "review", AGENT_FLAGS)
def review(
    scope: Scope,
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH|ID]...", help=f"A finding's id, or a file or folder, {PATH_HELP}"),
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Keep all that is shown.")] = False,
    revert: Annotated[bool, typer.Option("--revert", help="Revert all that is shown.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Cover every agent, also in a project.")] = False,
    as_json: AsJson = False,
) -> None:
    """See what the agents have changed, and keep or revert it.

    It shows each file's changes since you last reviewed it, with accidents first.
    """
    if keep and revert:
        raise InvalidInput("Give --keep or --revert, and not both.")
    ids, paths = _ids_and_paths(targets or [])
    service, choices, is_narrowed = _files_to_review(scope, paths, everything=everything or bool(ids))
    asks = not (keep or revert or as_json) and curing.can_ask()
    if revert or asks:
        settle(service)
    recorded = list(
        filter(service.has_snapshot, {files.agent.key: files.agent for files in choices}.values())
    )
    for agent in each_of(recorded, "Checking"):
        _warn_of_unread(service.diagnose(agent))
    run = _Review(scope, service, choices, ids)
    if keep or revert:
        run.answer_all(run.keep if keep else run.revert, as_json=as_json)
    elif as_json:
        say_json({"items": list(map(run.text.row, run.items))})
    elif run.items and asks:
        _Questions(run).ask_all()
    elif run.items:
        run.show()
        which = [*(targets or ()), *(["--all"] if everything else [])]
        which += [*(agent_option(scope.agent) if scope.agent else []), *scope.flags()]
        say(f"To review: {in_words(run.items)}. Run this on a terminal, or keep all of it with:")
        say(f"$ {Command.of(PROGRAM, 'review', *which, '--keep')}")
    if not (run.items or as_json):
        say(_nothing_to_review(service, choices, recorded))
    if is_narrowed and not as_json:
        say(styled("That covers this project's agents. Add --all for every agent.", dim=True))


def _ids_and_paths(targets: Sequence[str]) -> tuple[set[str], list[str]]:
    ids = {each for each in targets if _FINDING_ID.fullmatch(each)}
    paths = [each for each in targets if each not in ids]
    if ids and paths:
        raise InvalidInput("Give paths or the ids of findings, and not both.")
    return ids, paths


def _warn_of_unread(diagnosis: Diagnosis) -> None:
    if diagnosis.unread:
        names = sampled(map(short_path, diagnosis.unread))
        warn(f"Left out as unreadable, or as a link that is not followed: {names}.")


def _nothing_to_review(service: Service, choices: Sequence[Files], recorded: Sequence[Agent]) -> str:
    if recorded:
        return "Nothing has changed since the last review."
    no_snapshot = (
        "There is nothing to compare with yet. `memory-doctor snapshot` records the files as they are."
    )
    return no_snapshot if choices else service.absence()


def _files_to_review(
    scope: Scope, targets: Sequence[str], *, everything: bool
) -> tuple[Service, list[Files], bool]:
    """Choose the files, and say whether the working directory has narrowed them to one project's."""
    service, here = scope.service(), scope.here()
    listed = {agent.key: agent for agent in scope.agents(service)}
    local = service if here is scope else here.service()
    # Only an agent that starts here sees the files of this worktree or subfolder. It keeps its usual id.
    near = {
        each.key: replace(each, id=usual.id, name=usual.name)
        for each in (() if here is scope else here.agents(local))
        for usual in [listed.get(each.key, each)]
        if local.has_snapshot(each)
    }
    agents = listed | near
    around = {key: each for key, each in (near | listed).items() if _works_here(service, each)}
    own = list((around | near).values()) if around or (here.agent and not scope.agent) else []
    if targets:
        found = (service.locate(each, list(agents.values()), own) for each in targets)
        return service, [files for choices in found for files in choices], False
    if everything or scope.agent or scope.path or not own:
        return service, list(map(Files, agents.values())), False
    return local, list(map(Files, own)), len(own) < len(agents)


def _works_here(service: Service, agent: Agent) -> bool:
    """Whether the working directory is in the agent's project or a worktree of it. The home is none."""
    project = real_path(agent.project_folder) if agent.project_folder else None
    if project is None or agent.gone or project == real_path(service.environment.home):
        return False
    folders = (os.getcwd(), project_of(Disk(), Path.cwd()))
    return any(is_within(each, project) for each in folders) and service.has_snapshot(agent)


def _of_findings(items: list[Unreviewed], ids: Set[str]) -> list[Unreviewed]:
    """The changes behind these findings, or without any, all of them."""
    if unknown := ids - {each.id for item in items for each in item.findings}:
        message = f"No finding {sampled(unknown)} awaits review. It may have been answered already."
        raise NotFound(shown(message), reason="unknown_finding")
    return [item for item in items if not ids or any(each.id in ids for each in item.findings)]


class _Review:
    """The changes that one run has found, and the answers that it can give."""

    def __init__(self, scope: Scope, service: Service, choices: Sequence[Files], ids: Set[str]) -> None:
        self.scope, self.service, self._choices = scope, service, choices
        self.items = _of_findings(service.unreviewed(choices), ids)
        self._only = {item.real_path for item in self.items} if ids else None
        self.text = ReviewText(self.items)

    def show(self) -> None:
        for entry in entries_of(self.items):
            say(*self.text.lines(entry))

    def listed_again(self) -> list[Unreviewed]:
        return self.service.unreviewed(self._choices, self._only)

    def as_now(self, items: Sequence[Unreviewed]) -> list[Unreviewed]:
        """Look at these files again. One that no longer awaits review is left out."""
        agents = {each.diagnosis.agent.key for item in items for each in item.sharers}
        choices = [files for files in self._choices if files.agent.key in agents]
        found = self.service.unreviewed(choices, {item.real_path for item in items})
        now = {_identity(item): item for item in found}
        return [now[_identity(item)] for item in items if _identity(item) in now]

    def keep(self, items: Sequence[Unreviewed]) -> Answered:
        kept = self.service.keep(items, Actor.local())
        done = [item for item in items if item.real_path not in kept.changed]
        return Answered("Kept", done, [kept.execution_id] if kept.execution_id else [])

    def revert(self, items: Sequence[Unreviewed]) -> Answered:
        return answers.revert(self.service, items)

    def answer(self, give: Callable[[Entry], Answered], seen: Sequence[Unreviewed]) -> Answered:
        """Give an answer for those of these files that are still as they were seen."""
        same = self._unchanged(seen)
        answered = give(list(same)) if same else Answered("")
        undo.join(self.service, answered.execution_ids)
        answered.done = [same[item] for item in answered.done]
        # A change can also come in between that look and the answer's own.
        left = set(seen).difference(answered.done)
        left -= set(self._unchanged(list(left)).values())
        answered.changed = [each for each in seen if each in left]
        return answered

    def _unchanged(self, seen: Sequence[Unreviewed]) -> dict[Unreviewed, Unreviewed]:
        """Each file that is still as it was seen, with that earlier look at it."""
        earlier = {_identity(item): item for item in seen}
        pairs = ((item, earlier[_identity(item)]) for item in self.as_now(seen))
        return {item: was for item, was in pairs if item.is_as(was)}

    def answer_all(self, give: Callable[[Entry], Answered], *, as_json: bool) -> None:
        if not as_json:
            self.show()
        rows = {item: self.text.row(item) for item in self.items} if as_json else {}
        answered = self.answer(give, self.items)
        stale = [
            f"{name_of(each)} has changed meanwhile, and was left as it is." for each in answered.changed
        ]
        for sentence in (*answered.remarks, *answered.refusals, *stale):
            warn(shown(sentence))
        if as_json:
            say_json(_as_document(rows, answered))
        elif answered.done:
            say(f"{answered.verb} {in_words(answered.done)}. To undo:")
            say(*(f"  $ {self.scope.undo_command(each)}" for each in reversed(answered.execution_ids)))
        if len(answered.done) < len(self.items):
            raise typer.Exit(EXIT_FAULT)


def _identity(item: Unreviewed) -> tuple[str, str]:
    """Several agents can have gone from one folder."""
    return item.real_path, item.agent.key if item.is_gone_agent else ""


def _as_document(rows: dict[Unreviewed, dict[str, Any]], answered: Answered) -> dict[str, Any]:
    done = set(answered.done)
    return {
        "items": [row | {"answered": item in done} for item, row in rows.items()],
        "executionIds": answered.execution_ids,
        "refusals": list(map(shown, answered.refusals)),
    }


class _Questions:
    """Asks about one entry after another, and carries out each answer at once."""

    def __init__(self, run: _Review) -> None:
        self._run, self._waiting = run, deque(entries_of(run.items))
        self._asked, self._last_ids = 0, list[str]()

    def ask_all(self) -> None:
        with keys.single_keys():
            while self._waiting:
                # An earlier answer, or the agent, may have changed these files since they were listed.
                if entry := self._run.as_now(self._waiting.popleft()):
                    self._ask(entry)
        left = self._run.listed_again()
        say(f"Still to review: {in_words(left)}." if left else "All is reviewed.")
        if self._last_ids:
            say(
                "To undo the last answer:",
                *(f"  $ {self._run.scope.undo_command(each)}" for each in self._last_ids),
            )

    def _ask(self, entry: Entry) -> None:
        self._asked += 1
        lines = list(self._run.text.lines(entry))
        is_folded = len(entry) > MOST_FILES_APART and len(lines) > shutil.get_terminal_size().lines
        say(*(self._run.text.overview(entry) if is_folded else lines))
        while entry:
            key = self._key(entry, is_folded=is_folded)
            if key == "d":
                say(*self._run.text.lines(entry))
            else:
                entry = self._carry_out(key, entry)
        say("")

    def _key(self, entry: Entry, *, is_folded: bool) -> str:
        applies = {
            "r": any(item.differs or item.before_loss for item in entry),
            "p": any(item.lost and answers.losses_of(each) for item in entry for each in item.sharers),
            "d": is_folded,
            "e": len(entry) > 1,
        }
        offered = {key: words for key, words in _KEYS.items() if applies.get(key, True)}
        files = f" {counted(len(entry), 'file')}:" if len(entry) > 1 else ""
        place = f"({self._asked}/{self._asked + len(self._waiting)}){files}"
        question = styled(f"{place} {', '.join(short for short, _ in offered.values())}", "blue", bold=True)
        while (key := keys.ask(question, offered.keys() | _SAME_AS.keys())) == "?":
            say(*(f"  {each}  {meaning}" for each, (_, meaning) in offered.items()))
        return _SAME_AS.get(key, key)

    def _carry_out(self, key: str, entry: Entry) -> Entry:
        """Act on a key. Returns the files for which the answer was refused, to ask about them again."""
        if key in ("a", "q"):
            entry = [*entry, *(item for each in self._waiting for item in each)]
            self._waiting.clear()
        if key in ("s", "q"):
            return []
        if key == "e":
            self._asked -= 1
            self._waiting.extendleft([item] for item in reversed(entry))
            return []
        give = {"r": self._run.revert, "p": self._put_back}.get(key, self._run.keep)
        answered = self._run.answer(give, entry)
        self._last_ids = answered.execution_ids[::-1] or self._last_ids
        say(*([f"{answered.verb} {in_words(answered.done)}."] if answered.done else []))
        say(*map(shown, answered.remarks), *(styled(shown(each), "red") for each in answered.refusals))
        for item in answered.changed:
            say(styled(f"{name_of(item)} has changed while you were asked, and is shown again.", "yellow"))
        if answered.changed or answered.refusals:
            keys.discard_typed()
        self._waiting.extendleft(reversed(entries_of(answered.changed)))
        settled = {*answered.done, *answered.changed}
        return [item for item in entry if item not in settled]

    def _put_back(self, items: Entry) -> Answered:
        """Put the lost lines back. A cure that reaches beyond the files that were shown is shown first."""
        try:
            plan = answers.plan_put_back(items)
        except NoCure as refusal:
            return Answered("", refusals=[str(refusal)])
        (planned,) = plan.cures
        if not {real_path(each) for each in planned.paths} <= {item.real_path for item in items}:
            say("", *cure_lines(plan, planned))
            keys.discard_typed()
            if keys.ask("That changes other files too. Apply it? [y/n]", ("y", "n")) != "y":
                return Answered("")
        return answers.put_back(self._run.service, items, plan)
