"""Rewrites an import that fails, so that the host follows it."""

import os
import re
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.markdown.references import link_key


def file_spelt_otherwise(disk: Disk, path: Path) -> Path | None:
    """The one file beside a missing one whose name differs only in case, separators or a missing `.md`."""
    key = link_key(path.name)
    names = [name for name in disk.names_or_none(path.parent) if link_key(name) == key]
    return (
        path.with_name(names[0]) if len(names) == 1 and disk.look(path.with_name(names[0])).is_file else None
    )


def with_import_mended(line: str, written: str, meant: Path) -> str:
    """The line with `@written` made an import of the file, and set apart from the text on each side."""
    if meant.name in written:
        path = written[: written.rindex(meant.name) + len(meant.name)]
        spelt = path
    else:
        path, spelt = written, os.path.join(os.path.dirname(written), meant.name)
    start = "" if re.match(r"[A-Za-z0-9._~/-]", spelt) else "./"

    def mended(match: re.Match[str]) -> str:
        before = " " * bool(line[: match.start()][-1:].strip())
        after = " " * bool(line[match.end() :][:1].strip("# \t"))
        return f"{before}@{start}{_escaped(spelt)}{after}"

    return re.sub(rf"(?<![A-Za-z0-9\\@`])@{re.escape(_escaped(path))}(?![A-Za-z0-9])", mended, line, count=1)


def _escaped(path: str) -> str:
    return path.replace(" ", "\\ ")
