"""An agent's files as they were at a version or a time, and their kept text."""

import os
from collections.abc import Sequence
from itertools import islice

from gateway.history.files import covers, no_snapshot
from gateway.installation import Installation
from gateway.models.changes import AtVersion, Files, Point, Recorded
from gateway.models.pages import Window
from gateway.models.when import local_time
from gateway.store import timeline
from gateway.store.copies import Copies
from gateway.store.database import Transaction
from gateway.store.pages import END
from memory_doctor.core.redaction import shown
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.text import sampled

# The version that each file had, by name. A file that had been removed has its removal here.
State = dict[str, Recorded]

_MOST_LISTED = 8
_MOST_SEARCHED = 100


def state_up_to(connection: Transaction, files: Files, up_to: int = END) -> State:
    """Take each file's last version among those numbered `up_to` at most."""
    if files.name is not None:
        found = timeline.newest(connection, files.agent.key, files.name, up_to=up_to)
        return {found.name: found} if found else {}
    is_covered, versions = covers(files), timeline.newest_of_each(connection, files.agent.key, up_to)
    return {each.name: each for each in versions if is_covered(each.name)}


def state_at_version(connection: Transaction, files: Files, version: Recorded) -> State:
    """Take the files as they were after the snapshot that recorded this version."""
    up_to = version.version if files.name else timeline.snapshot_around(connection, version)[1]
    return state_up_to(connection, files, up_to)


def state_at_time(connection: Transaction, files: Files, moment: float) -> State:
    """Take the files as of the highest-numbered version that is dated no later than this."""
    # Times are shown in whole seconds, and the one shown for a version must find it.
    before = moment + 1 if moment % 1 == 0 else moment
    if last := timeline.newest(connection, files.agent.key, files.name, before=before):
        return state_up_to(connection, files, last.version)
    if first_version(connection, files).at < before:
        return {}
    raise _too_early(connection, files, moment)


def first_version(connection: Transaction, files: Files) -> Recorded:
    """Find the agent's first version of any file, or say that it has had no snapshot."""
    if first := timeline.oldest(connection, files.agent.key):
        return first
    raise no_snapshot([files.agent])


def version_among(connection: Transaction, choices: Sequence[Files], number: int) -> tuple[Files, Recorded]:
    """Find a version by its number, and which of the choices it belongs to."""
    found = timeline.by_number(connection, number)
    for files in choices:
        if found and found.agent_key == files.agent.key and files.name in (None, found.name):
            return files, found
    wanted = {files.agent.key: None if files.name is None else [files.name] for files in choices}
    versions, more = timeline.page(connection, wanted, Window(_MOST_LISTED))
    if not versions and not any(timeline.oldest(connection, key) for key in wanted):
        raise no_snapshot([files.agent for files in choices])
    if found is None:
        fault = f"There is no version {number}"
    else:
        fault = f"Version {number} is of " + (found.label if found.agent_key in wanted else "another agent")
    whose = sampled({files.label for files in choices})
    listed = ", ".join(str(each.version) for each in versions) + (" and older ones" if more else "")
    message = f"{fault}. The versions of {whose} are: {listed or 'none yet'}."
    raise NotFound(shown(message), reason="unknown_version")


def version_before(connection: Transaction, version: Recorded) -> Recorded:
    """Find the version whose text this one replaced, or say why there is none."""
    if version.change == "added":
        fault = f"Version {version.version} added {version.label}, so it has no text from before."
    elif found := timeline.replaced_by(connection, version):
        return found
    else:
        fault = f"The version of {version.label} before {version.version} is no longer kept."
    raise NotFound(shown(fault), reason="unknown_version")


def earlier_text(installation: Installation, choices: Sequence[Files], point: Point) -> bytes:
    """Read one file's exact text, not masked, as it was at this point."""
    if any(files.name is None for files in choices):
        raise InvalidInput("That is a folder. Give the path of one file.")
    with installation.database.reading() as connection:
        (found,) = state_at(connection, choices, point)[1].values()
    return kept_text(installation, found)


def state_at(connection: Transaction, choices: Sequence[Files], point: Point) -> tuple[Files, State]:
    """Take one agent's files at a point, and say whose they are. A single file must have a version then."""
    if isinstance(point, AtVersion):
        files, version = version_among(connection, choices, point.number)
        return files, state_at_version(connection, files, version)
    if all(files.name for files in choices):
        files = _only_file(choices)
        found = _version_at(connection, files, point.moment)
        return files, {found.name: found}
    recorded = [files for files in choices if timeline.oldest(connection, files.agent.key)] or choices[:1]
    if len(recorded) > 1:
        ids = sampled((files.agent.id for files in recorded), _MOST_LISTED)
        message = f"There are several agents: {ids}. Choose one with --agent."
        raise InvalidInput(shown(message), reason="ambiguous_agent")
    return recorded[0], state_at_time(connection, recorded[0], point.moment)


def kept_text(installation: Installation, version: Recorded) -> bytes:
    """Read a version's copy. If there is none to read, say why, and which versions have one."""
    copies = Copies(installation.state_dir)
    if version.sha256 and (text := copies.read(version.sha256)) is not None:
        return text
    if version.sha256 is None:
        fault = f"{version.label} was removed in version {version.version}, at {local_time(version.at)}"
        reason = "removed"
    elif (copies.folder / version.sha256).exists():
        fault, reason = f"The copy of version {version.version} of {version.label} is damaged", "copy_damaged"
    else:
        fault, reason = f"No copy of version {version.version} of {version.label} is kept", "no_copy"
    with installation.database.reading() as connection:
        others, _ = timeline.page(connection, {version.agent_key: [version.name]}, Window(_MOST_SEARCHED))
    sound = (each for each in others if each.sha256 and copies.read(each.sha256) is not None)
    kept = ", ".join(str(each.version) for each in islice(sound, _MOST_LISTED))
    hint = f"Versions with a copy: {kept}." if kept else "No other version has a copy."
    off = "" if installation.settings.monitor.keep_copies else " The setting `keep_copies` is off."
    raise NotFound(shown(f"{fault}. {hint}{off}"), reason=reason)


def _only_file(choices: Sequence[Files]) -> Files:
    """Pick the one file among the choices. Several agents may share it, and then any of them will do."""
    if len({os.path.realpath(files.agent.workspace / (files.name or "")) for files in choices}) > 1:
        ids = sampled((files.agent.id for files in choices), _MOST_LISTED)
        message = f"Several agents have {choices[0].label}: {ids}. Choose one with --agent."
        raise InvalidInput(shown(message), reason="ambiguous_agent")
    return choices[0]


def _version_at(connection: Transaction, files: Files, moment: float) -> Recorded:
    if found := state_at_time(connection, files, moment).get(files.name or ""):
        return found
    raise _too_early(connection, files, moment)


def _too_early(connection: Transaction, files: Files, moment: float) -> NotFound:
    hint = "No snapshot has seen it yet."
    if first := timeline.oldest(connection, files.agent.key, files.name):
        hint = f"Its first is from {local_time(first.at)}: give `--version {first.version}`."
    message = f"{files.label} has no version as early as {local_time(moment)}. {hint}"
    return NotFound(shown(message), reason="unknown_time")
