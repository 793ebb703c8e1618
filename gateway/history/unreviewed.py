"""Lists the changes that await review, each file once however many agents share it. Nothing is written."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gateway.history import diff, review
from gateway.history.files import covers, names_at, path_of, real_paths
from gateway.installation import Installation
from gateway.models.changes import Difference, Files, Recorded
from gateway.models.pages import Window
from gateway.models.review import AgentFile, LostLines, Unreviewed
from gateway.store import timeline
from gateway.store.copies import Copies
from gateway.store.database import Transaction
from gateway.store.pages import END
from memory_doctor import Diagnosis
from memory_doctor.changes.findings import PROTECTED_CHANGED
from memory_doctor.core.baseline import Baseline
from memory_doctor.errors import StateError
from memory_doctor.terms import SEVERITIES, ChangeKind


class _Found(NamedTuple):
    file: AgentFile
    name: str
    # The choice that covers it.
    files: Files
    # Its reviewed version, which is None if it is new, and the later ones, newest first.
    start: Recorded | None
    since_start: list[Recorded]
    is_recorded: bool

    @property
    def later(self) -> list[Recorded]:
        """The later versions that the doctor did not make."""
        return [each for each in self.since_start if each.by != "doctor"]

    @property
    def path(self) -> str:
        return path_of(self.files.agent, self.name)

    @property
    def differs(self) -> bool:
        return self.file.sha256 != (self.start.sha256 if self.start else None)


def list_unreviewed(
    installation: Installation, choices: Sequence[Files], only: Container[str] | None = None
) -> list[Unreviewed]:
    """List them among these files, or `only` at some real paths. Accidents come first."""
    lister = _Lister(installation)
    for files in choices:
        lister.add(files, only)
    lister.add_sharers({files.agent.key for files in choices})
    return sorted(lister.items(), key=_urgency)


def _urgency(item: Unreviewed) -> tuple[bool, int]:
    return item.accident is None, SEVERITIES.index(item.severity)


class _Lister:
    def __init__(self, installation: Installation) -> None:
        self._installation, self._real = installation, real_paths()
        self._copies = Copies(installation.state_dir)
        # By real path, and then by the agent's key and its name for the file.
        self._found: dict[str, dict[tuple[str, str], _Found]] = defaultdict(dict)
        self._gone: dict[str, Unreviewed] = {}

    def add(self, files: Files, only: Container[str] | None) -> None:
        if not self._installation.has_snapshot(files.agent):
            return
        diagnosis = self._installation.diagnose(files.agent)
        baseline = diagnosis.options.baseline or Baseline({})
        if baseline.unavailable:
            raise StateError(f"Nothing can be reviewed: the history store {baseline.unavailable}.")
        if files.agent.gone:
            self._add_gone(diagnosis, baseline, only)
        elif diagnosis.history:
            unrecorded, is_covered = {each.name for each in diagnosis.history.changes}, covers(files)
            with self._installation.database.reading() as connection:
                for file in review.files_of(diagnosis):
                    name = file.name or ""
                    real = self._real(path_of(files.agent, name))
                    if is_covered(name) and (only is None or real in only):
                        start, later = _versions(connection, files.agent.key, baseline, name)
                        found = _Found(file, name, files, start, later, name not in unrecorded)
                        if found.differs or name in diagnosis.losses:
                            self._found[real][files.agent.key, name] = found

    def add_sharers(self, chosen: set[str]) -> None:
        """Add what other agents have to review of the same files, so that one answer can hold for all."""
        if not self._found:
            return
        paths = set(self._found)
        with self._installation.database.reading() as connection:
            keys = {key for key, _ in names_at(connection, paths)} - chosen
        others = {each.key: each for each in self._installation.every_agent() if each.key in keys}
        for agent in others.values():
            self.add(Files(agent), paths)

    def items(self) -> Iterator[Unreviewed]:
        yield from self._gone.values()
        yield from (self._item(real, list(found.values())) for real, found in self._found.items())

    def _add_gone(self, diagnosis: Diagnosis, baseline: Baseline, only: Container[str] | None) -> None:
        agent = diagnosis.agent
        real = self._real(str(agent.workspace))
        for file in review.files_of(diagnosis) if only is None or real in only else ():
            since = baseline.gone_since or _last_written(str(agent.workspace))
            bare = Difference(agent, str(agent.workspace), None)
            self._gone[agent.key] = Unreviewed((file,), real, bare, "removed", since)

    def _item(self, real: str, found: list[_Found]) -> Unreviewed:
        found.sort(key=lambda each: os.path.islink(each.path))
        first = found[0]
        start = min(filter(None, (each.start for each in found)), default=None)
        difference = diff.difference(self._installation, first.files, first.name, start)
        history = None if difference.obstacle else first.file.diagnosis.history
        base = history.git.replacement(first.name) if history else None
        difference = difference if base is None else difference._replace(old=base)
        losses = [loss for each in found for loss in each.file.diagnosis.losses.get(each.name, ())]
        is_shown = bool(first.files.name) or first.file.diagnosis.namer.may_name(first.path)
        lost = []
        for each in losses:
            copy = self._copies.read(each.loss.note.sha256) if is_shown else None
            lines = tuple(each.lines_in(copy or b""))
            lost.append(LostLines(each.loss.note.version, each.lines, copy, lines))
        existed = bool(start and start.sha256)
        change: ChangeKind = "removed" if first.file.sha256 is None else "edited" if existed else "added"
        seen = [each.later[-1].at for each in found if each.later]
        return Unreviewed(
            tuple(each.file for each in found),
            real,
            difference._replace(path=first.path),
            change,
            min(seen) if seen else _last_written(first.path),
            first.later[0].at if first.is_recorded and first.later else None,
            next((each.accident for each in reversed(losses) if each.accident), None),
            tuple(lost),
            was_there=change == "added" and self._was_there(first),
            starts_from_git=base is not None,
            before_loss=_revert_point(found),
        )

    def _was_there(self, found: _Found) -> bool:
        """Whether the file is older than a snapshot that did not record it."""
        before = found.later[-1].at if found.later else END
        with self._installation.database.reading() as connection:
            earlier = timeline.newest(connection, found.files.agent.key, before=before)
        stat = found.file.diagnosis.disk.look(found.path).target
        return bool(earlier and stat and stat.ctime_ns < earlier.at * 1e9)


def _revert_point(found: Sequence[_Found]) -> Recorded | None:
    """The last text that any sharer saw before the loss. A protected file gets no unreviewed text back."""
    if any(each.problem.code.name == PROTECTED_CHANGED.name for one in found for each in one.file.findings):
        return None
    return max(filter(None, map(_before_loss, found)), default=None)


def _before_loss(found: _Found) -> Recorded | None:
    """The version that the first accident replaced, or else the latest large loss, if it is not reviewed."""
    losses = found.file.diagnosis.losses.get(found.name, ())
    grave = [each for each in losses if each.accident][:1] or [
        each for each in losses if each.kind != "lines"
    ]
    number = grave[-1].loss.note.version if grave else None
    return next((each for each in found.since_start if each.version == number), None)


def _versions(
    connection: Transaction, key: str, baseline: Baseline, name: str
) -> tuple[Recorded | None, list[Recorded]]:
    """The file's reviewed version, and the later ones."""
    if name not in baseline.reviewed:
        last = baseline.notes.get(name)
        return timeline.by_number(connection, last.version) if last else None, []
    mark, (versions, _) = baseline.reviewed[name], timeline.page(connection, {key: [name]}, Window(END - 1))
    start = next((each for each in reversed(versions) if each.version >= mark), None) if mark else None
    return start, [each for each in versions if each.version > mark]


def _last_written(path: str) -> float:
    """When a file was written, or else the nearest folder that is left of it."""
    return next(
        os.lstat(each) for each in (Path(path), *Path(path).parents) if os.path.lexists(each)
    ).st_mtime
