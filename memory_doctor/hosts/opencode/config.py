"""OpenCode's config files, in the order in which it merges them, and the variables that switch parts off."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.checks.config import config_problem
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.environment import Environment
from memory_doctor.files.parsers import Malformed, dig, is_strings, parse_jsonc, read_document
from memory_doctor.hosts.opencode.discovery import CONFIG_NAMES, OWN_FOLDER, searched_folders, usual_folder
from memory_doctor.instructions.rules import Origin

NO_PROJECT = "OPENCODE_DISABLE_PROJECT_CONFIG"
_PLACEHOLDER = re.compile(r"\{(?:env|file):[^{}\n]+\}")
# Stands for a placeholder, which may be inside a string or outside one.
_UNKNOWN = "-0.0e-0"
_URLS = ("http://", "https://")
_REPLACED = IGNORED.advising("Keep `instructions` in one of the two files.")


class Layer(NamedTuple):
    """One config file."""

    path: Path
    origin: Origin
    values: dict[str, Any]
    text: str

    def line_of(self, value: str) -> int | None:
        at = self.text.find(json.dumps(value, ensure_ascii=False))
        return self.text.count("\n", 0, at) + 1 if at >= 0 else None

    def paths_among(self, entries: Sequence[str]) -> Checking[list[str]]:
        """Those of its entries that the doctor can follow."""
        paths = []
        for entry in dict.fromkeys(entries):
            if entry.startswith(_URLS):
                yield Skip(f"a URL in {self.path.name}", "the doctor never fetches one")
            elif _UNKNOWN in entry:
                yield Skip(f"a path in {self.path.name}", "the doctor fills in no {env:} or {file:}")
            else:
                paths.append(entry)
        return paths


@dataclass(frozen=True)
class Config:
    """The files in force. Each overrides those before it."""

    layers: Sequence[Layer]

    def get(self, *keys: str) -> Any:
        values = (dig(each.values, *keys) for each in self.layers)
        return reduce(merged, (each for each in values if each is not None), None)


def merged(earlier: Any, later: Any) -> Any:
    """Tables are joined, and a key keeps its first place. Anything else is replaced."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: merged(earlier.get(key), value) for key, value in later.items()}


def is_relative(entry: str) -> bool:
    return not entry.startswith(("/", "~/"))


def switch(environment: Environment, *names: str) -> str | None:
    """Says, as a clause, that one of these variables is on."""
    on = (name for name in names if environment.variables.get(name, "").lower() in ("1", "true"))
    return next((f"{name} is set" for name in on), None)


def users_origin(agent: CodingAgent) -> Origin:
    return Origin("user", borrowed=bool(agent.chain))


def own_folders(ctx: CheckContext, agent: CodingAgent) -> dict[Path, Origin]:
    """The folders that hold OpenCode's own config, skills, agents and commands, in its order."""
    user, environment = users_origin(agent), ctx.environment
    last = dict.fromkeys([environment.home / OWN_FOLDER, agent.state_folder], user)
    projects = {each / OWN_FOLDER: Origin() for each in searched_folders(agent, ctx.disk)}
    return {usual_folder(environment): user} | projects | last


def read_config(ctx: CheckContext, agent: CodingAgent) -> Checking[Config]:
    layers: list[Layer] = []
    for path, origin in _files(ctx, agent):
        if ctx.disk.look(path).exists:
            try:
                layers.append(Layer(path, origin, *read_document(ctx.disk, path, _parse)))
            except (Malformed, OSError) as error:
                # Even the user's file is a project's fault, as it keeps OpenCode from starting there.
                yield config_problem(path, error)
                yield Skip(f"what {path.name} names", "OpenCode does not start with it", blocked=True)
    for name in ("OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION"):
        if ctx.environment.variables.get(name):
            yield Skip(f"the settings in {name}", "the doctor reads only config files")
    return Config((yield from _with_one_usual_list(layers, usual_folder(ctx.environment))))


def _files(ctx: CheckContext, agent: CodingAgent) -> Iterator[tuple[Path, Origin]]:
    environment, user = ctx.environment, users_origin(agent)
    usual = usual_folder(environment)
    yield from ((usual / name, user) for name in ("config.json", *CONFIG_NAMES))
    if named := environment.path_in("OPENCODE_CONFIG"):
        yield named, user
    folders = dict.fromkeys(searched_folders(agent, ctx.disk)[::-1], Origin()) | own_folders(ctx, agent)
    for folder, origin in folders.items():
        if folder != usual and not (origin.scope == "project" and switch(environment, NO_PROJECT)):
            yield from ((folder / name, origin) for name in CONFIG_NAMES)


def _with_one_usual_list(layers: list[Layer], usual: Path) -> Checking[list[Layer]]:
    """Lists of `instructions` add up, except that in the user's usual folder the last replaces the others."""
    rivals = [
        at for at, each in enumerate(layers) if each.path.parent == usual and "instructions" in each.values
    ]
    for at in rivals[:-1]:
        layer, last = layers[at], layers[rivals[-1]]
        if not layer.origin.borrowed and set(layer.values["instructions"]) - set(last.values["instructions"]):
            message = f"OpenCode ignores these instructions, because those in {last.path.name} replace them."
            yield Problem(_REPLACED, message, layer.path, layer.line_of("instructions"))
        layers[at] = layer._replace(values=layer.values | {"instructions": []})
    return layers


def _parse(text: str) -> tuple[dict[str, Any], str]:
    values = parse_jsonc(_PLACEHOLDER.sub(_UNKNOWN, text)) if text else {}
    if not isinstance(values, dict):
        raise Malformed("not a JSON object", 1)
    if is_strings(skills := values.get("skills")):
        values["skills"] = {"paths": skills}
    if isinstance(permission := values.get("permission"), str):
        values["permission"] = {"*": permission}
    for keys in (["instructions"], ["skills", "paths"], ["skills", "urls"]):
        table = dig(values, *keys[:-1])
        if isinstance(table, dict) and not is_strings(table.get(keys[-1], [])):
            line = text.count("\n", 0, max(0, text.find(f'"{keys[-1]}"'))) + 1
            raise Malformed(f"wrong: {'.'.join(keys)} must be a list of strings", line)
    return values, text
