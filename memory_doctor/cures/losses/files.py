"""The cures for a file that has lost lines or has gone, and for an agent that has gone."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

from memory_doctor.changes.findings import LOSS_CODES, gravest
from memory_doctor.changes.gone import AGENT_MISSING, MOUNT_FIRST
from memory_doctor.changes.offers import SECRETS_LEFT_OUT
from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Baseline, path_named
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.losses.lines import (
    LostText,
    Reinsert,
    copy_or_older,
    lost_text,
    put_back,
)
from memory_doctor.cures.losses.reinsertion import reinsert
from memory_doctor.cures.rules import CureRule, cure_for
from memory_doctor.text import counted

_LINKED_NAME = re.compile(r"([^/\\()<>\[\]]{1,250}\.md)[#>)]")


ReinsertFor = Callable[[Agent, Path], Reinsert]


def loss_cure(reinsert_for: ReinsertFor) -> CureRule:
    """Make the cure for a host whose files take their lost lines back in these ways."""
    return cure_for(*LOSS_CODES.values())(partial(_put_lines_back, reinsert_for))


def _put_lines_back(reinsert_for: ReinsertFor, ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    """Put back what a file has lost. A missing note and the lost lines that link to it return together."""
    linked = _LinkedLosses(ctx)
    paths = list(dict.fromkeys(path for problem in problems for path in _files_of(problem)))
    restored, refusals = [], []
    for path, texts in [*((path, linked.losses(path)) for path in paths), *linked.linked_to(paths)]:
        try:
            restored.append(put_back(ctx, path, texts, reinsert_for(ctx.agent, path)))
        except NoCure as refusal:
            refusals += [refusal] if path in paths else []
    if len(refusals) == len(paths):
        raise refusals[0]
    own, tied = restored[: len(paths) - len(refusals)], restored[len(paths) - len(refusals) :]
    files = "this file" if len(own) == 1 else counted(len(own), "file")
    what = f"Create {files} again, with" if own[0].change.before is None else "Put back"
    lines = counted(sum(each.lines for each in own), "line")
    more = f", and what went with them from {counted(len(tied), 'linked file')}" if tied else ""
    remarks = [*(remark for each in restored for remark in each.remarks), *map(str, refusals[:1])]
    return Cure(
        "review",
        f"{what} the {lines} that no other memory file has{more}.",
        tuple(each.change for each in restored),
        " ".join(dict.fromkeys(remarks)),
        is_partial=bool(refusals) or any(each.is_partial for each in own),
        inherits_faults=True,
    )


def _files_of(problem: Problem) -> list[Path]:
    return [Path(path) for path, _ in problem.places] or [Path(problem.path or "")]


class _LinkedLosses:
    """Which losses belong together. Put back alone, a row would be a dead link, and a note unlisted."""

    def __init__(self, ctx: CureContext) -> None:
        by_path = {path_named(ctx.agent.workspace, name): each for name, each in ctx.diagnosis.losses.items()}
        self.losses = cache(
            lambda path: [lost_text(ctx, each) for each in gravest(by_path[path], ctx.exists(path))]
        )
        self._links = cache(lambda path: _names_linked(self.losses(path)))
        self._missing = {path for path in by_path if not ctx.exists(path)}
        self._edited = by_path.keys() - self._missing

    def linked_to(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Sequence[LostText]]]:
        """The missing notes that these files' lost lines link to, and other files' lost links to those."""
        tied, others = list(paths), {path.name: path for path in sorted(self._missing - set(paths))}
        for path in tied:
            for name in sorted(self._links(path) & others.keys()) if others else ():
                tied.append(others.pop(name))
                yield tied[-1], self.losses(tied[-1])
        names = {path.name for path in tied if path in self._missing}
        for other in sorted(self._edited - set(tied)) if names else ():
            if names & self._links(other):
                yield other, [_only_links_to(names, text) for text in self.losses(other)]


def _names_in(line: str) -> set[str]:
    return set(map(unquote, _LINKED_NAME.findall(line))) if "](" in line else set()


def _names_linked(texts: Sequence[LostText]) -> set[str]:
    return {name for text in texts for line in text.lost for name in _names_in(line.text)}


def _only_links_to(names: set[str], text: LostText) -> LostText:
    return text._replace(lost=tuple(line for line in text.lost if names & _names_in(line.text)))


put_lines_back = loss_cure(lambda agent, path: reinsert)


@cure_for(AGENT_MISSING)
def put_files_back(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    """Create each file again that the finding offers to."""
    baseline, workspace = ctx.diagnosis.options.baseline or Baseline({}), ctx.agent.workspace
    versions = {note.name: note for note in baseline.files()}
    changes, remarks = [], []
    for creation in problems[0].creations:
        if creation.blocked:
            raise NoCure(creation.blocked)
        version = versions[os.path.relpath(creation.target, workspace)]
        if copy := copy_or_older(baseline, version):
            changes.append(FileChange(creation.target, None, copy.data, creation.access))
            remarks += [SECRETS_LEFT_OUT] if copy.masked else []
            if copy.version != version:
                name = ctx.name(creation.target)
                remarks.append(f"The last text of {name} has no sound copy, so it has an older one.")
    if not changes:
        raise NoCure(
            "No sound copy of this agent's files is kept. Take them from a backup, or accept the loss in "
            "`memory-doctor review`."
        )
    description = f"Create the agent's {counted(len(changes), 'file')} again from the kept copies."
    afterwards = " ".join(dict.fromkeys([*remarks, MOUNT_FIRST]))
    return Cure("review", description, tuple(changes), afterwards, inherits_faults=True)
