"""The arguments that name a file and a point in its past, and how a path is spelt back."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.scope import Scope
from gateway.models.changes import AtTime, AtVersion, Files, Point
from gateway.models.pages import Window
from gateway.models.when import parse_when
from gateway.service import Service
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.files.fence import is_within

WHEN_HELP = "a date or time such as 2026-03-01T14:30, an age such as 2h or 7d, or `yesterday`."
PATH_HELP = "on disk or relative to the agent's workspace. It need not exist any more."

AnyPath = Annotated[str | None, typer.Argument(metavar="[PATH]", help=f"A file or folder, {PATH_HELP}")]
Since = Annotated[str | None, typer.Option(metavar="WHEN", help=f"Start at {WHEN_HELP}")]
Version = Annotated[int | None, typer.Option(min=1, metavar="V", help="A version's number, from `log`.")]


def point_from(version: int | None, when: str | None, time_flag: str) -> Point | None:
    if version is not None and when is not None:
        raise InvalidInput(f"Give --version or {time_flag}, and not both.")
    if when is not None:
        return AtTime(parse_when(when))
    return None if version is None else AtVersion(version)


def files_meant(
    scope: Scope, service: Service, target: str | None, *, everywhere: bool = False
) -> list[Files]:
    """Choose the files at a path. Without one, choose all of the working directory's agents' files."""
    agents, here = scope.agents(service), scope.here()
    # An agent that a folder stands for gets a new id, so the one that was discovered is preferred.
    by_key = {agent.key: agent for agent in (agents if scope.agent else service.nameable())}
    near = agents if here is scope else [by_key.setdefault(a.key, a) for a in here.agents(here.service())]
    if not by_key:
        raise NotFound(service.absence(), reason="unknown_agent")
    if target is not None:
        return service.locate(target, list(by_key.values()), near)
    around = [agent for agent in agents if agent.project and is_within(os.getcwd(), agent.project)]
    groups = [by_key.values()] if everywhere else [near, around, agents]
    choices = [[Files(agent) for agent in group] for group in groups]
    # A host could start in almost any folder, so agents without a version do not hold the user to it.
    return next((files for files in choices if service.changes(files, Window(1)).items), choices[0])


@cache
def from_here(path: str) -> str:
    """Spell a path from the working directory, unless that is the longer way to say it."""
    if not os.path.isabs(path):
        return path
    real = Path(path).parent.resolve() / os.path.basename(path)
    return min(os.path.relpath(path), os.path.relpath(real), path, key=len)
