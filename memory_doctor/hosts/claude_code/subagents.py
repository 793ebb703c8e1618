"""Whether the host loads a subagent's memory: its definition must ask for that very folder."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of, project_of
from memory_doctor.files.parsers import Malformed, dig, parse_json, parse_yaml, read_document
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.key_folders import KeyFolders
from memory_doctor.markdown.parse import front_matter_span

_MOST_FOLDERS = 200
_SCOPES = ("user", "project", "local")
_FIELD = re.compile(r"^(name|description|memory)[ \t]*:(.*(?:\n[ \t].*)*)", re.MULTILINE)


class _Definition(NamedTuple):
    """What the frontmatter of a file under `agents` says."""

    name: str = ""
    description: str = ""
    memory: str = ""


class _Fault(NamedTuple):
    clause: str
    advice: str


def why_not_loaded(ctx: CheckContext, agent: ClaudeAgent) -> str | None:
    """Why no definition makes the host load this subagent's folder, as a clause. None if one does, or may.

    The settings that turn all memory off are not considered here.
    """
    fault = _fault(ctx, agent)
    return fault.clause if fault else None


def check_definition(ctx: CheckContext, agent: ClaudeAgent) -> Iterator[Problem]:
    """Report a subagent's notes that no definition asks for."""
    if fault := _fault(ctx, agent):
        message = f"These notes are never loaded: {fault.clause}."
        yield Problem(IGNORED.advising(fault.advice), message, agent.workspace)


def _fault(ctx: CheckContext, agent: ClaudeAgent) -> _Fault | None:
    if agent.role != "subagent" or agent.state_folder is None:
        return None
    config = agent.state_folder
    is_local = agent.workspace.parent.name == "agent-memory-local"
    scope = "local" if is_local else "project" if agent.project else "user"
    try:
        found = _definitions_of(ctx.disk, agent.workspace.name, _places(ctx.disk, agent.project, config))
        if scope == "user" and not _asks_for(scope, found) and _some_project_asks(ctx.disk, agent, config):
            return None
    except OSError:
        return None
    usable = [each for each in found if each.description]
    if _asks_for(scope, found):
        return None
    if usable:
        other = usable[0].memory
        clause = f"has `memory: {other}`" if other in _SCOPES else "has no valid `memory` field"
        advice = f"Put `memory: {scope}` in the frontmatter of the subagent's definition."
        return _Fault(f"the subagent's definition {clause}", advice)
    if found:
        advice = "Add a `description` to the frontmatter of the subagent's definition."
        return _Fault("the subagent's definition has no `description`, so the host passes over it", advice)
    if _may_be_a_plugins(ctx.disk, agent.workspace.name, config):
        return None
    advice = (
        f"Define a subagent with this folder's name and `memory: {scope}` under .claude/agents. "
        "If it was renamed, give the folder the new name."
    )
    return _Fault("no subagent of this name is defined", advice)


def _asks_for(scope: str, definitions: list[_Definition]) -> bool:
    return any(each.description and each.memory == scope for each in definitions)


def _some_project_asks(disk: Disk, agent: ClaudeAgent, config: Path) -> bool:
    """Whether a project's own subagent keeps its memory in this folder of the user's."""
    keys = KeyFolders(config, disk, agent.paths)
    projects = filter(None, (keys.find(key).project for key in keys.keys))
    return any(
        _asks_for("user", _definitions_of(disk, agent.workspace.name, [project / ".claude"]))
        for project in projects
    )


def _definitions_of(disk: Disk, name: str, places: list[Path]) -> list[_Definition]:
    """The definitions of this name, as far as the nearest usable one, which hides the rest."""
    found: list[_Definition] = []
    for folder in places:
        for file in _files_under(disk, folder / "agents"):
            with suppress(Malformed):
                definition = read_document(disk, file, _parse)
                found += [definition] if _folder_name(definition.name) == name else []
        if any(each.description for each in found):
            break
    return found


def _places(disk: Disk, start: Path | None, config: Path) -> list[Path]:
    """Where definitions are: from the start up to the top of its checkout, the main checkout, the user's."""
    if start is None:
        return [config]
    top = checkout_of(disk, start)
    upwards = [each for each in (start, *start.parents) if top is None or each.is_relative_to(top)]
    return [*(each / ".claude" for each in dict.fromkeys([*upwards, project_of(disk, start)])), config]


def _files_under(disk: Disk, top: Path) -> Iterator[Path]:
    """The Markdown files at any depth. The host follows links."""
    pending, seen = [top], set[str]()
    while pending and len(seen) < _MOST_FOLDERS:
        folder = pending.pop()
        if disk.look(folder).is_directory and disk.real(folder) not in seen:
            seen.add(disk.real(folder))
            paths = [folder / name for name in sorted(disk.names(folder))]
            yield from (path for path in paths if path.suffix == ".md" and disk.look(path).is_file)
            pending += paths


def _parse(text: str) -> _Definition:
    """Read a definition's frontmatter.

    Each field is parsed alone, since the host accepts descriptions with colons that no YAML parser does.
    """
    data = text.replace("\r\n", "\n").encode()
    span = front_matter_span(data)
    header = data[span.start : span.end].decode() if span and span.end > 0 else ""
    return _Definition(**{key: _scalar(value) for key, value in _FIELD.findall(header)})


def _scalar(raw: str) -> str:
    with suppress(Malformed):
        value = dig(parse_yaml(f"value: {raw}"), "value")
        if value is None or isinstance(value, str):
            return value or ""
    return raw.strip()


def _folder_name(name: str) -> str:
    return re.sub("[^A-Za-z0-9_-]", "-", name)


def _may_be_a_plugins(disk: Disk, folder_name: str, config: Path) -> bool:
    """Whether the name begins with an installed plugin's, as that of a subagent `plugin:name` does."""
    try:
        plugins = dig(read_document(disk, config / "plugins/installed_plugins.json", parse_json), "plugins")
    except (Malformed, OSError):
        return False
    names = [each.partition("@")[0] for each in plugins] if isinstance(plugins, dict) else []
    return any(folder_name.startswith(f"{_folder_name(name)}-") for name in names)
