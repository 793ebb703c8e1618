"""Finds the rules whose globs match no file. How Cursor matches is not published, so this is generous."""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Outcome, Skip
from memory_doctor.files.disk import Disk
from memory_doctor.files.git_index import Checkout, GitUnreadable
from memory_doctor.files.glance import Glance
from memory_doctor.files.globs import LARGEST_GLOB, glob_size
from memory_doctor.hosts.cursor.header import Header

_STEP = "whether globs match"
_MOST_COMPARISONS = 2_000_000
# Compiling one takes as long as this many comparisons.
_COST_OF_A_PATTERN = 200
# These all become a `*`, which to `fnmatch` spans folders too.
_ANYTHING = re.compile(r"\*\*/|\[[^\[\]]*\]|[!@+?]?\([^()]*\)|\\|^!.*")
_NO_MATCH = IGNORED.as_info().advising("Correct the globs, or remove them so that the description counts.")


def check_globs(disk: Disk, root: Path, headers: Mapping[str, Header]) -> Iterator[Outcome]:
    """Hold each rule's globs against the files that git tracks."""
    if not headers:
        return
    files, left = list[str](), _MOST_COMPARISONS
    # The index changes too often to have the hook diagnose again for it.
    with suppress(GitUnreadable):
        files = [f"/{each}/" for each in Checkout(Glance(disk), root).entries()]
    if not files:
        yield Skip(_STEP, "git lists no files here")
        return
    for path, header in headers.items():
        is_matched, left = _match_any(header.globs, files, left)
        if left < 0:
            yield Skip(_STEP, "there are too many globs and files")
            return
        if not is_matched:
            message = "These globs match no file that git tracks, so the rule probably never applies."
            message += " Its description is no fallback." * bool(header.description)
            yield Problem(_NO_MATCH, message, path, header.fields["globs"].line, key="no match")


def _match_any(globs: Sequence[str], files: Sequence[str], left: int) -> tuple[bool, int]:
    """Whether one may match, and how many comparisons are then left."""
    import bracex

    for glob in globs:
        if glob_size(glob) > LARGEST_GLOB:
            return True, left
        for each in bracex.iexpand(glob):
            pattern = _ANYTHING.sub("*", each).removeprefix("./").strip("/")
            matches = re.compile(fnmatch.translate(f"*/{pattern}/*")).match
            found = next((at for at, file in enumerate(files) if matches(file)), None)
            left -= _COST_OF_A_PATTERN + (len(files) if found is None else found)
            if found is not None or left < 0:
                return True, left
    return False, left
