"""`why`: where some words are in an agent's memory, and whether the agent can get to them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.meters import short_path
from gateway.cli.output import EXIT_FAULT, say, say_json, styled
from gateway.cli.progress import each_of
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, command, group
from gateway.models.why import Match, Searched, SearchResult
from memory_doctor import Agent
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.errors import NotFound
from memory_doctor.search.words import Words
from memory_doctor.text import counted, sampled

commands = group()

_MARKS = {
    "loaded": ("✓", "green"),
    "on_demand": ("·", "cyan"),
    "never": ("✗", "yellow"),
    "lost": ("✗", "red"),
}


@command(commands, "why", AGENT_FLAGS)
def why(
    scope: Scope,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="A few words of what was forgotten, in quotes.")
    ],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A project. By default the working directory.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many places of each fate to list.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """Find some words in memory, and say why the agent forgot them.

    It changes nothing.
    """
    words = Words(text)
    scope = replace(scope, path=[*(scope.path or ()), folder]) if folder else scope.here()
    service = scope.service()
    if not (agents := scope.agents(service)):
        raise NotFound(service.absence(), reason="unknown_agent")
    diagnoses = [service.diagnose(agent) for agent in each_of(agents, "Checking")]
    everywhere = scope.whole()
    found = service.why(words, diagnoses, lambda: everywhere.service().agents(), limit)
    found = found.model_copy(
        update={
            "matches": [_with_flags(match, scope) for match in found.matches],
            "nearest": found.nearest and _with_flags(found.nearest, scope),
        }
    )
    if as_json:
        say_json(found)
    else:
        say(*_report(found, {agent.id: agent for agent in agents}))
    if not found.reachable:
        raise typer.Exit(EXIT_FAULT)


def _with_flags(match: Match, scope: Scope) -> Match:
    fix = Command.parse(match.fix or "")
    if fix and scope.acts_outside_the_demo(fix):
        return match.model_copy(update={"fix": None})
    return match.model_copy(update={"fix": str(fix.with_run_flags(*scope.flags()))}) if fix else match


def _report(found: SearchResult, agents: Mapping[str, Agent]) -> Iterator[str]:
    yield styled(_headline(found), bold=True)
    alike = defaultdict(list)
    for each in found.matches:
        alike[each.path, each.line, each.fate, each.explanation, each.text].append(each)
    for matches in alike.values():
        yield from _match_lines(matches, agents)
    if found.omitted:
        yield from ("", f"And {counted(found.omitted, 'more place')}. Add a word, or raise --limit.")
    if not found.matches:
        yield from _where_it_looked(found.searched, agents)
    if found.searched.unread:
        yield from ("", f"Could not read, and so did not search: {sampled(found.searched.unread)}.")
    if found.nearest:
        yield from ("", "The nearest is this line, which has some of the words:")
        yield from _match_lines([found.nearest], agents)


def _headline(found: SearchResult) -> str:
    if found.reachable:
        return "The agent can get to these words."
    if found.matches and all(each.reason == "not checked" for each in found.matches):
        return "These words were saved, but the doctor cannot tell whether an agent gets to them."
    if found.matches:
        return "These words were saved, but the agent cannot get to them."
    return (
        "Not found." if found.searched.unread else "Never saved, as far as the files and kept versions show."
    )


def _where_it_looked(searched: Searched, agents: Mapping[str, Agent]) -> Iterator[str]:
    names = sampled({agent.name for agent in agents.values()})
    others = f" and {counted(searched.other_agents, 'other agent')}" if searched.other_agents else ""
    files, versions = counted(searched.files, "file"), counted(searched.versions, "earlier version")
    yield f"Looked in {files} and {versions}, of {names}{others}."


def _match_lines(matches: Sequence[Match], agents: Mapping[str, Agent]) -> Iterator[str]:
    """One place, which has the same fate for the agent of each match."""
    match, own = matches[0], [agents[each.agent_id] for each in matches if each.agent_id in agents]
    names = ", ".join(dict.fromkeys([*(each.name for each in own), *(each.kind for each in own)]))
    whose = f"  {styled(names, dim=True)}" if own and len(agents) > 1 else ""
    yield ""
    yield f"{styled(*_MARKS[match.fate])} {short_path(match.path, os.getcwd())}:{match.line}{whose}"
    yield from (f"  {styled('│', dim=True)} {line}" for line in match.text.split("\n")) if match.text else ()
    yield f"  {match.explanation}"
    if match.fix:
        only_shows = match.fix.startswith((f"{PROGRAM} show ", f"{PROGRAM} diff "))
        purpose = (
            "To see it" if only_shows else "To bring it back" if match.fate == "lost" else "To cure that"
        )
        yield f"  {purpose}: {match.fix}"
