"""`log`: the recorded versions."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import Annotated

import typer

from gateway.cli.meters import short_path
from gateway.cli.output import say_json, styled, warn
from gateway.cli.pager import page
from gateway.cli.past import AnyPath, Since, files_meant, from_here
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Scope, command, group
from gateway.cli.sources import Local, source_of
from gateway.models.changes import Change, Changes, Files
from gateway.models.pages import Window
from gateway.models.when import local_time, parse_when
from gateway.service import Service
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.text import iso_time

commands = group()

_PAGE_SIZE = 1000
_AUTHORS = {"doctor": "the doctor", "conversation": "a conversation"}


@command(commands, "log", REMOTE_FLAGS)
def log(
    scope: Scope,
    target: AnyPath = None,
    since: Since = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, max=10**9, metavar="N", help="How many to list.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the recorded versions of the agents' files, newest first."""
    moment = None if since is None else parse_when(since)
    with source_of(scope) as source:
        if isinstance(source, Local):
            choices = files_meant(scope, source.service, target)
            names = _labels({files.agent.id: (files.agent.name, files.agent.kind) for files in choices})
            changes = _every(partial(_local_page, source.service, choices, moment))
        else:
            start = None if moment is None else iso_time(moment)
            agents = [] if scope.agent else source.agents()
            names = _labels({a.agent_id: (a.name or a.agent_id, a.kind) for a in agents})
            changes = _every(partial(source.changes, scope.agent, _PAGE_SIZE, since=start))
            changes = (each for each in changes if target is None or _is_named(each, target))
        changes = islice((each for each in changes if as_json or each.same_as is None), limit)
        if as_json:
            say_json({"items": [each.to_json() for each in changes]})
        elif first := list(islice(changes, _PAGE_SIZE)):
            page(_log_lines(first, changes, names))
            if isinstance(source, Local):
                warn(f"To put a file back, with V from the first column: {_restore_command(scope)}")
        elif moment is None:
            warn("No version is recorded yet. `memory-doctor snapshot` records the files as they are now.")
        else:
            warn(f"No version has been recorded since {local_time(moment)}.")


def accident_mark(sign: str) -> str:
    return styled(f"(accident: {sign.replace('_', ' ')})", "red", bold=True)


def _labels(agents: dict[str, tuple[str, str]]) -> dict[str, str]:
    """By id, each agent's name. Where two share it, their kinds tell them apart, or else their ids."""
    names, pairs = Counter(name for name, _ in agents.values()), Counter(agents.values())
    return {
        agent_id: name if names[name] == 1 else f"{name} ({kind})" if pairs[name, kind] == 1 else agent_id
        for agent_id, (name, kind) in agents.items()
    }


def _restore_command(scope: Scope) -> Command:
    return Command.of(PROGRAM, "restore", "PATH", "--version", "V", *scope.flags())


def _local_page(
    service: Service, choices: Sequence[Files], since: float | None, cursor: str | None
) -> Changes:
    return service.changes(choices, Window.after(cursor, _PAGE_SIZE), since)


def _every(page_after: Callable[[str | None], Changes]) -> Iterator[Change]:
    found = page_after(None)
    yield from found.items
    while found.next_cursor:
        found = page_after(found.next_cursor)
        yield from found.items


def _is_named(change: Change, target: str) -> bool:
    """Match a gateway's path by its spelling, since its files are not on this disk."""
    return f"/{os.path.normpath(target).strip('/')}/" in f"{change.path}/"


def _log_lines(first: list[Change], rest: Iterator[Change], names: dict[str, str]) -> Iterator[str]:
    """Give a line per version. The first page sets the columns, so that the rest can follow as it is read."""
    named = {names.get(each.agent_id) for each in first} if len(first) < _PAGE_SIZE else set(names.values())
    name_width = max(len(names.get(each.agent_id, "")) for each in first)
    digits = max(len(str(count or 0)) for each in first for count in (each.lines_added, each.lines_removed))
    for each in chain(first, rest):
        columns = [
            styled(str(each.version).rjust(len(str(first[0].version))), "yellow"),
            local_time(datetime.fromisoformat(each.at).timestamp()),
            styled(names.get(each.agent_id, each.agent_id).ljust(name_width), "cyan")
            if len(named) > 1
            else "",
            each.change.ljust(len("removed")),
            _count("+", each.lines_added, digits, "green"),
            _count("-", each.lines_removed, digits, "red"),
            min(from_here(each.path), short_path(each.path), key=len),
            styled(f"by {_AUTHORS.get(each.by, each.by)}", dim=True) if each.by else "",
            accident_mark(each.accident) if each.accident else "",
            styled("(loss)", "red" if each.accident else "yellow") if each.loss else "",
            styled("(no copy)", dim=True) if not each.kept and each.change != "removed" else "",
        ]
        yield "  ".join(filter(None, columns))


def _count(sign: str, lines: int | None, digits: int, colour: str) -> str:
    text = f"{sign}{'?' if lines is None else lines}".rjust(digits + 1)
    return styled(text, colour) if lines else styled(text, dim=True)
