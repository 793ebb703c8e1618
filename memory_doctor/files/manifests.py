"""Says whether a package.json, a makefile or a justfile may define a script. None of them is run."""

import re
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.patterns import lazy_pattern

# The files that each runner looks for in a folder.
USUAL_NAMES = {
    "npm": ("package.json",),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
# The makefile that these write is not in the repository.
_GENERATORS = ("CMakeLists.txt", "Makefile.am", "Makefile.in", "Makefile.PL")
_OTHER_ENDINGS = {"npm": ("package.json5", "package.yaml"), "make": (".mk", *_GENERATORS), "just": (".just",)}
# From these, make's own rules build a program of the same name.
_SOURCE_ENDINGS = (".c", ".cc", ".cpp", ".sh")
_MAKE_IS_OPEN = lazy_pattern(r"^ *+(?:[-s]?include\s|\.DEFAULT\s*+:|\$[({](?:eval|foreach|call)\s)", re.M)
_MAKE_TARGETS = lazy_pattern(r"^(?!\t)((?:\$\([^()\n]{0,200}+\)|[^:=#\n])++)::?+(?!=)", re.M)
_MAKE_WILDCARD = lazy_pattern(r"%|\$[({][^)}]*+[)}]*+|\$.")
_JUST_IS_OPEN = lazy_pattern(r"^(?:import\b|mod\b|set\s++fallback)", re.M)


def is_manifest(runner: str, name: str) -> bool:
    return name in USUAL_NAMES[runner] or name.endswith(_OTHER_ENDINGS[runner])


def may_define(disk: Disk, manifest: str, runner: str, name: str) -> bool:
    """False only where the file surely does not define it. It raises `OSError`."""
    text = disk.reuse(
        (may_define, manifest),
        disk.look(manifest).target,
        lambda: disk.read(manifest, follow=True).decode("utf-8-sig", "replace"),
    )
    if runner == "npm":
        # Any key counts. Fixtures and templates hold manifests that no JSON parser accepts.
        return name in text and bool(re.search(rf"""(?<![\w:-]){re.escape(name)}["']?\s*:(?![\w-])""", text))
    if runner == "just":
        recipe = rf"^(?:alias\s+|@)?{re.escape(name)}(?![\w-])"
        return bool(_JUST_IS_OPEN.search(text) or re.search(recipe, text, re.M))
    return (
        manifest.endswith(_GENERATORS)
        or _may_make(text, name)
        or any(disk.look(Path(manifest).with_name(name + ending)).exists for ending in _SOURCE_ENDINGS)
    )


def _may_make(text: str, name: str) -> bool:
    text = text.replace("\r\n", "\n").replace("\\\n", " ").replace("\\:", "%")
    targets = {target for rule in _MAKE_TARGETS.findall(text) for target in rule.split()}
    return (
        name in targets or bool(_MAKE_IS_OPEN.search(text)) or any(_may_match(each, name) for each in targets)
    )


def _may_match(target: str, name: str) -> bool:
    """A pattern rule's `%` may stand for any text, and so may a variable."""
    parts = _MAKE_WILDCARD.split(target)
    return len(parts) > 1 and name.startswith(parts[0]) and name.endswith(parts[-1])
