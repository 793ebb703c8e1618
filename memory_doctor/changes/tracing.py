"""Traces the lines of earlier versions into an agent's present files, looking no further than it must."""

from collections.abc import Sequence

from memory_doctor.changes.current import CurrentFiles, LineKeys, sample_key, sample_keys
from memory_doctor.changes.lines import Line, keys_of, losable_lines
from memory_doctor.changes.losses import LostText
from memory_doctor.changes.lost_lines import Rewrite, not_added
from memory_doctor.changes.sketch import share_of_passages, sketched
from memory_doctor.core.baseline import Baseline, FileVersion, Loss
from memory_doctor.files.disk import Disk


class Tracer:
    """Works out which lines are lost: from the kept copy where there is one, and else from the sketch."""

    def __init__(self, disk: Disk, present: CurrentFiles, baseline: Baseline) -> None:
        self._disk, self._present, self._baseline = disk, present, baseline
        self._copies: dict[str, bytes | None] = {}
        self._rewrites: dict[tuple[str, str], Rewrite] = {}

    def trace(self, losses: Sequence[Loss]) -> list[LostText]:
        """Each of the suspected or carried losses, with the lines that are lost now.

        A carried line was nowhere at the last snapshot, so only the files that have changed can hold it.
        """
        carried, suspected = [], []
        for loss in losses:
            known = self._whole(loss).as_carried() if loss.lines else None
            if known:
                carried.append(known)
            elif text := self._not_in_place(loss):
                suspected.append(text)
        added = self._in_changed_files([*suspected, *carried])
        suspected = [_without(text, added) for text in suspected]
        return [
            *(_without(text, added) for text in carried),
            *self._nowhere([text for text in suspected if not text.sampled], keys_of),
            *self._nowhere([text for text in suspected if text.sampled], sample_keys),
        ]

    def _whole(self, loss: Loss) -> LostText:
        """The version with all of its lines, and none lost."""
        data = self._copy(loss.note)
        if data is None:
            return LostText(loss, _samples(loss.note), (), sampled=True)
        held = self._disk.reuse((losable_lines, loss.note.sha256), None, lambda: tuple(losable_lines(data)))
        return LostText(loss, held, ())

    def _not_in_place(self, loss: Loss) -> LostText | None:
        version = loss.note
        if self._copy(version) is not None:
            lost = self._rewrite(version.name, version).lost
            return self._whole(loss)._replace(lost=tuple(lost)) if lost else None
        whole, now = self._whole(loss), self._present.text(version.name)
        # Rewrapping or a new date changes a line's hash, so the passages limit how many samples count.
        kept = min(share_of_passages(version.sketch, now), len(now) / max(1, version.size))
        gone = _without(whole._replace(lost=whole.held), set(sample_keys(now))).lost
        return whole._replace(lost=gone[: round((1 - kept) * len(whole.held))])

    def _in_changed_files(self, texts: list[LostText]) -> set[bytes]:
        """The keys by which lost lines are found in the files that have changed since the last snapshot."""
        present, found = self._present, set[bytes]()
        if lines := [line for text in texts if not text.sampled for line in text.lost]:
            rewrites = [self._rewrite(name, self._baseline.notes.get(name)) for name in present.changed]
            found = {line.key for line in lines} - {line.key for line in not_added(lines, rewrites)}
        if any(text.sampled and text.lost for text in texts):
            found.update(*(sample_keys(present.text(name)) for name in present.changed))
        return found

    def _nowhere(self, texts: list[LostText], keys: LineKeys) -> list[LostText]:
        wanted = {line.key for text in texts for line in text.lost}
        found = self._present.holding(wanted, keys) if wanted else set()
        return [_without(text, found) for text in texts]

    def _rewrite(self, name: str, version: FileVersion | None) -> Rewrite:
        key = name, version.sha256 if version else ""
        if key not in self._rewrites:
            old = self._copy(version) if version else None
            self._rewrites[key] = Rewrite(old or b"", self._present.text(name))
        return self._rewrites[key]

    def _copy(self, version: FileVersion) -> bytes | None:
        if version.sha256 not in self._copies:
            content = self._baseline.copy(version.sha256)
            try:
                self._copies[version.sha256] = content.read() if content else None
            except OSError:
                self._copies[version.sha256] = None
        return self._copies[version.sha256]


def _samples(version: FileVersion) -> tuple[Line, ...]:
    """The sketched lines, each standing for an equal part of the text."""
    hashes = sorted(sketched(version.sketch))
    return tuple(Line(n, version.size // len(hashes), sample_key(each)) for n, each in enumerate(hashes, 1))


def _without(text: LostText, keys: set[bytes]) -> LostText:
    return text._replace(lost=tuple(line for line in text.lost if line.key not in keys))
