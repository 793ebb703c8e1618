"""Reports a named script or target that nothing in the repository defines."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path

from memory_doctor import limits
from memory_doctor.checks.links import is_plain
from memory_doctor.checks.stale.repository import MOST_WATCHED, STALE, CannotTell, Instructions, Repository
from memory_doctor.core.problem import Problem
from memory_doctor.errors import errno_name
from memory_doctor.files.manifests import USUAL_NAMES, is_manifest, may_define
from memory_doctor.markdown.shell import Script

_MOST_MANIFESTS = 2000
_UNDEFINED = {
    "npm": "No package.json in the repository defines the script",
    "make": "No makefile in the repository defines the target",
    "just": "No justfile in the repository defines the recipe",
}


def stale_scripts(repo: Repository, files: Sequence[Instructions]) -> Iterator[Problem]:
    tracked = cache(partial(_tracked_manifests, repo))
    defined_elsewhere = cache(lambda script: _is_defined_elsewhere(repo, tracked(script.runner), script))
    # A skill's commands are often for the project that it is installed in.
    for file in (each for each in files if Path(each.path).name != "SKILL.md"):
        for script, line in repo.disk.shared(
            (_scripts_in, file.mentions), partial(_scripts_in, file)
        ).items():
            runner, name, _ = script
            nearest = _nearest_manifests(repo, file, runner)
            if _any_defines(repo, nearest, script):
                continue
            _require_tracked(repo, file)
            if defined_elsewhere(script) or not (manifests := [*nearest, *tracked(runner)]):
                continue
            repo.watch_index()
            for each in manifests[:MOST_WATCHED]:
                repo.disk.look(repo.root / each)
            shown = name if all(map(is_plain, name.split(":"))) else "that is named on this line"
            yield Problem(STALE, f"{_UNDEFINED[runner]} {shown}.", file.path, line, key=f"{runner} {name}")


def _scripts_in(file: Instructions) -> dict[Script, int]:
    """Each script with the first line that names it."""
    first: dict[tuple[str, str], tuple[Script, int]] = {}
    for mention in islice(file.mentions.scripts(), limits.PROBLEMS_PER_NOTE):
        if (key := (mention.script.runner, mention.script.name)) not in first and file.mentions.is_meant(
            mention
        ):
            first[key] = (mention.script, mention.line)
    return dict(first.values())


def _nearest_manifests(repo: Repository, file: Instructions, runner: str) -> list[str]:
    """Those in the file's folder and above it, tracked or not."""
    folders = [f"{each}/".removeprefix("./") for each in (Path(file.bases[0]), *Path(file.bases[0]).parents)]
    return [each + name for each in folders for name in USUAL_NAMES[runner] if repo.exists(each + name)]


def _require_tracked(repo: Repository, file: Instructions) -> None:
    """A project below a repository of dotfiles has packages that the index does not list."""
    folder = posixpath.join(file.own_bases[-1], "")
    if not any(path.startswith(folder) for path in repo.index) and folder:
        repo.watch_index()
        raise CannotTell("git tracks nothing in the folder of the instructions")


def _tracked_manifests(repo: Repository, runner: str) -> list[str]:
    found = [path for name, paths in repo.by_name.items() if is_manifest(runner, name) for path in paths]
    if len(found) > _MOST_MANIFESTS:
        raise CannotTell(f"the repository has over {_MOST_MANIFESTS:,} manifests")
    return sorted(found, key=lambda path: path.count("/"))


def _is_defined_elsewhere(repo: Repository, manifests: Sequence[str], script: Script) -> bool:
    # After `cd`, the command may run in another repository, or in a folder that a build makes.
    folders = (f"/{posixpath.dirname(each)}" for each in manifests)
    has_left = script.folder and not any(each.endswith(f"/{script.folder}") for each in folders)
    return bool(has_left) or _any_defines(repo, manifests, script)


def _any_defines(repo: Repository, manifests: Sequence[str], script: Script) -> bool:
    for name in manifests:
        path = f"{repo.root}/{name}"
        try:
            if may_define(repo.glance, path, script.runner, script.name):
                repo.disk.look(path)
                return True
        except OSError as error:
            repo.disk.look(path)
            if repo.exists(name) or repo.index[name].is_left_out:
                raise CannotTell(f"a manifest cannot be read ({errno_name(error)})") from None
    return False
