"""Reports a named file that git once held, and that was deleted or renamed."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memory_doctor import limits
from memory_doctor.checks.content import listed_places
from memory_doctor.checks.links import is_plain
from memory_doctor.checks.stale.repository import STALE, Instructions, Repository
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Outcome, Skip
from memory_doctor.files.git import git_folders
from memory_doctor.files.git_history import Deletion, History, history_of
from memory_doctor.markdown.mentions import Mentions, NamedPath, is_path
from memory_doctor.secrets.detect import mask_secrets


@dataclass(frozen=True, slots=True)
class StalePath(Problem):
    """A named file that has gone. If it was renamed, `spellings` has its new path by line and old path."""

    spellings: Mapping[tuple[int, str], str] = field(default_factory=dict, repr=False, compare=False)


class _Missing(NamedTuple):
    """A mention that leads to no file, and the paths that it could have meant, each with its base."""

    mention: NamedPath
    candidates: dict[str, str]


def stale_paths(repo: Repository, files: Sequence[Instructions]) -> Iterator[Outcome]:
    missing = [
        (file, repo.disk.shared((_missing_in, *file[1:]), partial(_missing_in, repo, file))) for file in files
    ]
    paths = {path for _, found in missing for each in found for path in each.candidates}
    if not paths or (head := repo.head()) is None:
        return
    shallow = repo.disk.look(git_folders(repo.glance, repo.root)[1] / "shallow").target
    ages, is_cut_short = repo.disk.reuse(
        (stale_paths, repo.root), (head, shallow, paths), partial(_search, repo, head, paths)
    )
    if ages:
        with history_of(repo.glance, repo.root, head) as history:
            for file, found in missing:
                yield from _gone(repo, history, ages, file, found)
    if is_cut_short:
        yield Skip("stale paths", "this is a shallow clone, so older deletions are not known")


def _search(repo: Repository, head: bytes, paths: Collection[str]) -> tuple[dict[str, int], bool]:
    """The age of the last commit that held each path, and whether a shallow clone ended the search."""
    found: dict[str, tuple[int | None, bool]] = repo.disk.shared((_search, repo.root), dict)
    if new := [path for path in paths if path not in found]:
        with history_of(repo.glance, repo.root, head) as history:
            found.update({path: (history.last_held(path), history.is_cut_short) for path in new})
    ages = {path: age for path in paths if (age := found[path][0]) is not None}
    return ages, any(found[path][1] for path in paths)


def _missing_in(repo: Repository, file: Instructions) -> list[_Missing]:
    missing = []
    for mention in islice(file.mentions.paths(), limits.PROBLEMS_PER_NOTE):
        paths = {base: posixpath.normpath(posixpath.join(base, mention.written)) for base in file.bases}
        if present := next((each for each in paths.values() if repo.exists(each)), None):
            repo.watch(present)
        elif file.mentions.is_meant(mention):
            bases = file.bases if "/" in mention.written else file.own_bases
            if inside := {paths[base]: base for base in bases if not paths[base].startswith("../")}:
                missing.append(_Missing(mention, inside))
    return missing


def _gone(
    repo: Repository, history: History, ages: Mapping[str, int], file: Instructions, found: Iterable[_Missing]
) -> Iterator[Problem]:
    places: dict[tuple[str, Deletion], list[tuple[NamedPath, str]]] = {}
    for mention, candidates in found:
        held = [path for path in candidates if path in ages]
        if not held or any(_is_absent_by_design(repo, path) for path in held):
            continue
        path = min(held, key=ages.__getitem__)
        deletion = history.deletion(path, ages[path], repo.index)
        is_elsewhere = not deletion.renamed_to and _is_the_programs_own(file, path)
        if not (is_elsewhere or _may_mean_another(repo, file, mention, path, deletion.renamed_to)):
            places.setdefault((path, deletion), []).append((mention, candidates[path]))
    yield from (_problem(repo, file, *what, where) for what, where in places.items())


def _is_absent_by_design(repo: Repository, path: str) -> bool:
    """Whether a sparse checkout leaves it out, git ignores it, or it would lie behind a link."""
    repo.watch_index()
    repo.disk.denial(repo.root / path)
    folders = [repo.root / each for each in Path(path).parents]
    for folder in folders:
        repo.disk.look(folder / ".gitignore")
    tracked = repo.index.get(path)
    is_behind_a_link = any(repo.glance.look(folder).is_link for folder in folders)
    return bool(tracked and tracked.is_left_out) or is_behind_a_link or repo.ignores.covers(path)


def _is_the_programs_own(file: Instructions, path: str) -> bool:
    """Whether it lies in a dot folder that is named after the project, which its users' folders have."""
    folder, slash, _ = path.lower().partition("/")
    return bool(slash) and folder.startswith(".") and folder[1:] in file.mentions.line(1).lower()


def _may_mean_another(
    repo: Repository, file: Instructions, mention: NamedPath, path: str, new: str | None
) -> bool:
    """Whether the line records the rename, or the path is the end of another that the text may mean."""
    written = mention.written
    if new and any(each.written.endswith(new) for each in _paths_on(file.mentions, mention.line)):
        return True
    ending = "/" + written.removeprefix("./")
    namesakes = repo.by_name.get(posixpath.basename(written), ())
    folders = [each.removesuffix(ending) for each in namesakes if each.endswith(ending) and each != path]
    if len(folders) != 1:
        return bool(folders)
    return "/" not in written or folders[0] + ending != new or folders[0] in file.mentions.text


def _problem(
    repo: Repository,
    file: Instructions,
    path: str,
    deletion: Deletion,
    places: Sequence[tuple[NamedPath, str]],
) -> Problem:
    new = deletion.renamed_to
    when = f"in commit {deletion.commit[:8]}" if deletion.commit else "in a change that is not committed"
    name = path if _is_safe_to_show(path) else "A file that is named on this line"
    now = f" It is now {new}." if new and _is_safe_to_show(new) else ""
    message = f"{name} was {'renamed' if new else 'deleted'} {when}.{now}"
    spellings = (
        {(each.line, each.written): _respelt(each.written, base, new) for each, base in places} if new else {}
    )
    is_curable = new and all(map(is_path, spellings.values())) and repo.exists(new)
    lines = sorted({mention.line for mention, _ in places})
    return StalePath(
        STALE,
        message,
        file.path,
        lines[0],
        key=path,
        places=listed_places([(file.path, line) for line in lines])[0],
        meant=repo.root / new if new and is_curable else None,
        spellings=spellings,
    )


def _paths_on(mentions: Mentions, line: int) -> Iterator[NamedPath]:
    return Mentions(mentions.line(line).strip()[:2000]).paths()


def _respelt(written: str, base: str, new: str) -> str:
    """The new path, from the same folder as the old one, and with its `./`."""
    path = posixpath.relpath(f"/{new}", f"/{base}")
    return f"./{path}" if written.startswith("./") and not path.startswith("../") else path


def _is_safe_to_show(path: str) -> bool:
    return all(is_plain(part.removeprefix("@")) for part in path.split("/")) and mask_secrets(path) == path
