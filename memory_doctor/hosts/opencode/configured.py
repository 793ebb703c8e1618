"""The files that `instructions` in OpenCode's config adds to the prompt."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor import limits
from memory_doctor.checks.links import LINK_DEAD
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.glob_search import GlobSearch, is_pattern
from memory_doctor.hosts.opencode.config import NO_PROJECT, Config, Layer, is_relative, switch
from memory_doctor.hosts.opencode.discovery import searched_folders
from memory_doctor.instructions.loader import MOST_FILES, Loader
from memory_doctor.instructions.rules import Miss, Origin, Taken

_MOST_ENTRIES = 500
_DEAD = LINK_DEAD.without_cure("Correct the entry, or remove it.")
_BESIDE_THE_CONFIG = Miss(
    "wrong place",
    "a relative path in instructions starts at the project's folders, and not at the config's",
    "Write its path from the project's root, or in your own config from ~/.",
)


class ConfiguredFiles:
    """Hands the loader the files that each entry matches."""

    def __init__(self, ctx: CheckContext, agent: CodingAgent, loader: Loader) -> None:
        self._ctx, self._disk, self._loader = ctx, ctx.disk, loader
        is_off = switch(ctx.environment, NO_PROJECT)
        self._bases = (agent.state_folder,) if is_off else searched_folders(agent, ctx.disk)
        self._work_left = limits.FILES_PER_AGENT
        self._is_unsure = False

    def load(self, config: Config) -> Checking[list[Taken]]:
        taken = []
        for layer in config.layers:
            entries = layer.values.get("instructions", [])
            if len(entries) > _MOST_ENTRIES:
                yield Skip("further instructions", f"there are over {_MOST_ENTRIES} entries", blocked=True)
            for entry in (yield from layer.paths_among(entries[:_MOST_ENTRIES])):
                taken += self._load(layer, entry)
        return taken

    def _load(self, layer: Layer, entry: str) -> list[Taken]:
        self._is_unsure = False
        if not is_relative(entry):
            files, origin = self._absolute(entry), layer.origin
        else:
            files = [path for base in self._bases for path in self._matches(base, entry)]
            is_users = self._bases == (self._ctx.agent.state_folder,)
            origin = layer.origin if is_users else Origin()
        if not files and not layer.origin.borrowed:
            self._explain(layer, entry)
        # As an import, a file is not read if it may hold secrets.
        origin = replace(origin, importers=(str(layer.path),))
        return [each for path in files for each in self._loader.load(path, origin)]

    def _absolute(self, entry: str) -> list[Path]:
        """Here only the last part is a pattern, and a wildcard matches no hidden name."""
        path = self._ctx.environment.expand(entry)
        return [
            each
            for each in self._matches(path.parent, path.name)
            if each.name[0] != "." or path.name[0] == "."
        ]

    def _matches(self, base: Path, pattern: str) -> list[Path]:
        disk = self._disk
        if not is_pattern(pattern):
            paths: Sequence[Path] = [self._ctx.environment.expand(f"./{pattern}", base)]
        else:
            paths = list(self._search(base, pattern))
        return [each for each in paths if disk.look(each).is_file][: MOST_FILES + 1]

    def _search(self, base: Path, pattern: str) -> Iterator[Path]:
        if not self._disk.can_see(base):
            return
        top = self._ctx.environment.expand(f"./{_fixed_start(pattern)}", base)
        if "**" in pattern and self._ctx.environment.home.is_relative_to(top):
            self._give_up("it would search the whole home folder")
            return
        self._disk.watch(top)
        if not self._disk.look(top).is_directory:
            return
        found = self._disk.survey(GlobSearch(pattern), base) if self._work_left > 0 else None
        if found is None or found.is_cut_short:
            self._give_up("the patterns are too long, or there are too many files to search")
        if found:
            self._work_left -= found.work
            yield from map(Path, found.paths)

    def _give_up(self, why: str) -> None:
        self._is_unsure = True
        self._loader.report(Skip("part of a pattern in instructions", why, blocked=True))

    def _explain(self, layer: Layer, entry: str) -> None:
        """Report an entry that matches nothing. The user's relative ones are for any project."""
        beside = self._matches(layer.path.parent, entry) if is_relative(entry) else []
        for path in beside:
            self._loader.miss(path, _BESIDE_THE_CONFIG, replace(layer.origin, importers=(str(layer.path),)))
        path = self._ctx.environment.expand(entry, layer.path.parent if not self._bases else self._bases[0])
        if (
            beside
            or self._is_unsure
            or (is_relative(entry) and layer.origin.scope == "user")
            or not self._disk.can_see(path)
        ):
            return
        code, fault = _DEAD, "names no file"
        if not is_relative(entry) and is_pattern(os.path.dirname(entry)):
            fault = "matches nothing: in a path from / or ~/, only the file's name can be a pattern"
        elif self._disk.look(path).is_directory:
            fault = "names a folder, and needs a pattern such as /*.md after it"
        elif is_pattern(entry):
            code, fault = _DEAD.as_info(), "matches no file"
        elif ".local." in path.name:
            code = _DEAD.as_info()
        message = f"An entry of instructions {fault}. OpenCode skips it in silence."
        self._loader.report(Problem(code, message, layer.path, layer.line_of(entry), key=entry))


def _fixed_start(pattern: str) -> str:
    """The folders before the first wildcard."""
    parts = pattern.split("/")
    return "/".join(parts[: next(at for at, part in enumerate(parts) if is_pattern(part))])
