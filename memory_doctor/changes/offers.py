"""What a repair can create to give lost text back, and which of those files are no longer needed."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor import limits
from memory_doctor.changes import recovery
from memory_doctor.changes.current import CurrentFiles
from memory_doctor.changes.lines import is_unicode, keys_of, losable_lines
from memory_doctor.changes.signs import LEFT_BEHIND_SHARE
from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Baseline, FileVersion, Loss, path_named
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.files.disk import Disk
from memory_doctor.secrets.replace import without_any_secret
from memory_doctor.text import counted, day_of

RECOVERED_SPARE = declare(
    "history.recovered_spare",
    "info",
    "A repair recovered lost text into this file, and every line of it is now back in memory.",
    "You can delete it.",
)

_DAMAGED = "The kept copy of it is damaged."
SECRETS_LEFT_OUT = "A marker has replaced a key in the earlier text."


def to_create(baseline: Baseline, copy: Content, description: str) -> tuple[Content, str]:
    """The text that a repair gives a file from this copy, with no secret in it, and the words for that."""
    data = copy.read()
    clean = without_any_secret(data, baseline.secrets)
    return (copy, description) if clean == data else (Content.of(clean), f"{description} {SECRETS_LEFT_OUT}")


@dataclass(frozen=True)
class Offers:
    agent: Agent
    baseline: Baseline
    disk: Disk
    present: CurrentFiles

    def spare_recoveries(self) -> Iterator[Problem]:
        """A finding for each recovered note or copy whose every line is in the agent's other files again."""
        copies = (recovery.copy_name(each.note) for each in self.baseline.losses if each.kind != "lines")
        for name in sorted({*self.present.recovered_notes, *copies}):
            origin = next((each for each in recovery.origins_of(name) if each in self.present.files), None)
            if origin and self._is_back(name, origin):
                file = os.path.basename(origin)
                message = f"Every line of this recovered text is in {file} again, or has moved on from there."
                yield Problem(RECOVERED_SPARE, message, self._path(name))

    def _is_back(self, name: str, origin: str) -> bool:
        """Whether the lines are in their file, or in one written no earlier, as by a cure that makes room."""
        try:
            lines = losable_lines(self.disk.read(self._path(name), limit=limits.NOTE_BYTES))
            left = {line.key for line in lines}.difference(keys_of(self.present.text(origin) or b""))
            for other in self._written_since(origin) if 0 < len(left) < len(lines) else ():
                left.difference_update(keys_of(self.present.text(other) or b""))
        except OSError:
            return False
        return bool(lines) and not left

    def _written_since(self, origin: str) -> Iterator[str]:
        """The files within reach that the last snapshot of `origin`, or a later one, found changed."""
        recorded, present = self.baseline.notes, self.present
        since = recorded[origin].recorded_at if origin in recorded else math.inf
        for name in present.files.keys() - present.recovered_notes.keys():
            if name in recorded and recorded[name].recorded_at >= since and present.is_within_reach(name):
                yield name

    def recovered_notes(self, losses: Sequence[Loss]) -> tuple[list[str], tuple[Creation, ...]]:
        """The names of the recovered notes that have these losses' lines, and the notes to create."""
        searched, made, creations = self.present.searched_folder, [], {}
        for loss in losses:
            copy = self.baseline.copy(loss.note.sha256)
            if (
                searched
                and copy
                and recovery.can_have_a_note(loss.note, searched)
                and is_unicode(copy.read())
            ):
                name = recovery.note_name(loss, searched, self.present.files)
                text, description = self._note_text(name, loss, copy)
                if holders := self._notes_with(text, loss):
                    made += holders
                else:
                    creations[name] = self._recovered_note(name, loss, text, description)
        return list(dict.fromkeys(made)), tuple(creations.values())

    def _note_text(self, name: str, loss: Loss, copy: Content) -> tuple[Content, str]:
        lines, origin = counted(len(loss.lines), "line"), os.path.basename(loss.note.name)
        text = Content.of(recovery.note_text(loss, copy.read()))
        return to_create(self.baseline, text, f"Create {name} with the {lines} that {origin} lost.")

    def _notes_with(self, text: Content, loss: Loss) -> list[str]:
        """The recovered notes that still have most of this text. One from before the loss does not count."""
        keys, recorded = {line.key for line in losable_lines(text.read())}, self.baseline.notes
        holders = {
            name: held
            for name, held in sorted(self.present.recovered_notes.items())
            if held & keys and (name not in recorded or recorded[name].version > loss.note.version)
        }
        lacking = keys.difference(*holders.values())
        return list(holders) if len(lacking) <= LEFT_BEHIND_SHARE * len(keys) else []

    def _recovered_note(self, name: str, loss: Loss, text: Content, description: str) -> Creation:
        origin = os.path.basename(loss.note.name)
        outcome = f"The agent can find the text of {origin} by searching, once its host has indexed {name}."
        if loss.note.role != "note":
            outcome += f" It is not in the prompt again until `fix` has put it back into {origin}."
        return Creation(self._path(name), description, text, is_partial=True, outcome=outcome)

    def restoration(self, version: FileVersion, in_place: bool) -> tuple[str, tuple[Creation, ...]]:
        """What there is to say about restoring this version, and the file that would do it."""
        copy, remark, blocked = self.baseline.copy(version.sha256), "", None
        if copy is None and self.baseline.damaged(version.sha256):
            copy, remark, blocked = Content(version.sha256, bytes), _DAMAGED, _DAMAGED
        elif copy is None and (older := self.baseline.older_copy(version)):
            version, copy = older, self.baseline.copy(older.sha256)
            remark = f"No copy of its last text is kept, only an older one of {day_of(older.recorded_at)}."
        if copy is None:
            return "No copy of it is kept.", ()
        path = self._path(version.name)
        area = next((root for root in self.agent.roots if path.is_relative_to(root)), None)
        # No repair writes through a link, so the text goes beside the link instead.
        folder = self._last_plain_folder(path, area) if area else path.parent
        in_place = in_place and folder == path.parent and not self.disk.look(path).is_link
        target = path if in_place else folder / os.path.basename(recovery.copy_name(version))
        if not in_place and self.disk.look(target).exists:
            return f"{remark} The earlier text is in {target.name}, which no host loads.".strip(), ()
        description = (
            f"Create {path.name} again from the kept copy."
            if in_place
            else f"Create {target.name} with the earlier text of {path.name}."
        )
        copy, description = (copy, description) if blocked else to_create(self.baseline, copy, description)
        creation = Creation(target, description, copy, area, blocked=blocked)
        if in_place:
            return remark, (replace(creation, access=self.baseline.last_access(version.name)),)
        outcome = (
            f"No host reads {target.name}, so the agent lacks the text until `fix` has put it back into "
            f"{path.name}."
        )
        return remark, (replace(creation, is_partial=True, outcome=outcome),)

    def _last_plain_folder(self, path: Path, area: Path) -> Path:
        """The file's folder, or else the one that holds the first link on the way to it from `area`."""
        below = (folder for folder in reversed(path.parents) if area in folder.parents)
        return next((folder for folder in below if self.disk.look(folder).is_link), path).parent

    def _path(self, name: str) -> Path:
        return path_named(self.agent.workspace, name)
