"""The kept copies from which a cure takes lost text. No secret comes back with it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memory_doctor.changes.lines import utf8_of
from memory_doctor.core.baseline import Baseline, FileVersion
from memory_doctor.cures.cure import NoCure
from memory_doctor.secrets.detect import masked, reported_credentials
from memory_doctor.secrets.known import places_of, values_of

# How many versions between a file's losses are read, to learn where lost lines stood among newer ones.
_MOST_BETWEEN = 50


class Copy(NamedTuple):
    version: FileVersion
    data: bytes
    # The numbers of the lines in which a marker has replaced a credential.
    masked: frozenset[int] = frozenset()


def copy_of(baseline: Baseline, version: FileVersion) -> Copy | None:
    """The version's text, unless it has no sound copy."""
    content = baseline.copy(version.sha256)
    with suppress(OSError):
        if content:
            return _without_secrets(version, content.read())
    return None


def _without_secrets(version: FileVersion, data: bytes) -> Copy:
    # UTF-16 hides a secret from a search of the bytes.
    text = utf8_of(data) if b"\0" in data else data
    found = reported_credentials(text)
    if not found:
        return Copy(version, data)
    redacted = masked(text, places_of(text, found, values_of(text, found)), by_kind=True)
    pairs = enumerate(zip(text.split(b"\n"), redacted.split(b"\n"), strict=True), 1)
    return Copy(version, redacted, frozenset(number for number, (was, now) in pairs if was != now))


def copy_or_older(baseline: Baseline, version: FileVersion) -> Copy | None:
    if copy := copy_of(baseline, version):
        return copy
    older = baseline.older_copy(version)
    return copy_of(baseline, older) if older else None


def no_copy(baseline: Baseline, version: FileVersion) -> NoCure:
    if baseline.damaged(version.sha256):
        cause = f"The kept copy of version {version.version} is damaged"
    else:
        cause = f"No copy of version {version.version} is kept"
    return NoCure(
        f"{cause}, and no older one holds the lost text. Take the text from a backup, or accept the loss "
        "with `memory-doctor finding verdict ID dismissed`."
    )


def with_those_between(baseline: Baseline, copies: Sequence[Copy]) -> Iterator[Copy]:
    """These copies of one file and its versions since the oldest of them, newest first."""
    versions = {copy.version.version: copy.version for copy in copies}
    oldest, newest = min(versions), versions[max(versions)]
    version = baseline.notes.get(newest.name) or baseline.older_copy(newest._replace(version=sys.maxsize))
    for _ in range(_MOST_BETWEEN):
        if version is None or version.version <= oldest:
            break
        versions[version.version] = version
        version = baseline.older_copy(version)
    return filter(None, (copy_of(baseline, versions[number]) for number in sorted(versions, reverse=True)))
