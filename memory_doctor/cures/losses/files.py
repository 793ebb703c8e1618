"""The cures for a file that has lost lines or has gone, and for an agent that has gone."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from memory_doctor.changes.findings import LOSS_CODES
from memory_doctor.changes.gone import AGENT_MISSING, MOUNT_FIRST
from memory_doctor.changes.losses import LostText
from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Baseline, path_named
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.losses.lines import SECRETS_LEFT_OUT, Reinsert, copy_or_older, put_back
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
    path, linked = Path(problems[0].path or ""), _LinkedLosses(ctx)
    restored = [put_back(ctx, path, linked.losses[path], reinsert_for(ctx.agent, path))]
    for other, texts in linked.linked_to(path):
        with suppress(NoCure):
            restored.append(put_back(ctx, other, texts, reinsert_for(ctx.agent, other)))
    what = "Create this file again, with" if restored[0].change.before is None else "Put back in their places"
    tied = (
        f", and what went with them from {counted(len(restored) - 1, 'linked file')}" if restored[1:] else ""
    )
    return Cure(
        "review",
        f"{what} the {counted(restored[0].lines, 'line')} that no other memory file has{tied}.",
        tuple(each.change for each in restored),
        " ".join(dict.fromkeys(remark for each in restored for remark in each.remarks)),
        is_partial=restored[0].is_partial,
        inherits_faults=True,
    )


class _LinkedLosses:
    """Which losses belong together. Put back alone, a row would be a dead link, and a note unlisted."""

    def __init__(self, ctx: CureContext) -> None:
        diagnosis = ctx.diagnosis
        self.losses = {
            path_named(diagnosis.agent.workspace, name): texts for name, texts in diagnosis.lost_text.items()
        }
        codes = {code.name for code in LOSS_CODES.values()}
        self._reported = {Path(each.path or "") for each in diagnosis.problems if each.code.name in codes}
        self._missing = {path for path in self.losses if path in self._reported and not ctx.exists(path)}

    def linked_to(self, start: Path) -> Iterator[tuple[Path, Sequence[LostText]]]:
        """The other files that are tied to this one, with the losses to put back in each."""
        links = {path: _names_linked(texts) for path, texts in self.losses.items()} if self._missing else {}
        tied = [start]
        for path in tied:
            for other in sorted((self._reported & links.keys()) - set(tied)):
                is_linked = other in self._missing and other.name in links[path]
                if is_linked or (path in self._missing and path.name in links[other]):
                    tied.append(other)
                    yield other, self.losses[other]
        # Of a loss that is too small for a finding, only the links are wanted.
        names = {path.name for path in tied if path in self._missing}
        for other in sorted(links.keys() - self._reported):
            if names & links[other]:
                yield other, [_only_links_to(names, text) for text in self.losses[other]]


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
            changes.append(FileChange(creation.target, None, copy.data))
            remarks += [SECRETS_LEFT_OUT] if copy.masked else []
            if copy.version != version:
                name = ctx.name(creation.target)
                remarks.append(f"The last text of {name} has no sound copy, so it has an older one.")
    if not changes:
        raise NoCure(
            "No sound copy of this agent's files is kept. Take them from a backup, or accept the loss with "
            "`memory-doctor finding verdict ID dismissed`."
        )
    description = f"Create the agent's {counted(len(changes), 'file')} again from the kept copies."
    afterwards = " ".join(dict.fromkeys([*remarks, MOUNT_FIRST]))
    return Cure("review", description, tuple(changes), afterwards, inherits_faults=True)
