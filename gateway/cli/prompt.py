"""`context`: what each agent loads, and what it does not."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.meters import measure, short_path
from gateway.cli.output import say, say_json, styled
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Scope, command, group
from gateway.cli.side_by_side import table_lines
from gateway.cli.sources import Local, source_of
from gateway.cli.text_report import unchecked_lines
from memory_doctor.errors import InvalidInput
from memory_doctor.models.inventory import Prompt, PromptSource, SkillEntry
from memory_doctor.report.merging import unchecked_among
from memory_doctor.text import counted, sampled

commands = group()

_MOST_ALIKE = 5
_LARGEST_NAMED = 3
_MARKS = {"loaded": ("✓", "green"), "cut": ("✂", "red"), "on_demand": ("·", "cyan"), "never": ("✗", "yellow")}
_TITLES = {
    **dict.fromkeys(("loaded", "cut"), "In the prompt, in this order"),
    "on_demand": "Not at the start, but within reach",
    "never": "Out of reach",
}
_ROUTES = {
    "listed": "through the index",
    "indexed": "through search",
    "path rule": "when a matching file is opened",
    "in the folder": "by opening it",
}


@command(commands, "context", REMOTE_FLAGS)
def context(
    scope: Scope,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A project. By default the working directory.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Print the loaded text, credentials masked.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="List every note.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what each agent loads, and what it leaves out and why.

    It changes nothing.
    """
    if text and scope.url:
        raise InvalidInput("--text works on this machine only: a gateway sends no memory text.")
    scope = replace(scope, path=[*(scope.path or ()), folder]) if folder else scope.here()
    with source_of(scope) as source:
        if isinstance(source, Local):
            prompts = source.prompts(scope.agent, with_text=text)
        else:
            prompts = [Prompt.of(report.inventory) for report in source.reports(scope.agent)]
    left = unchecked_among(prompts)
    prompts = [each.model_copy(update={"not_checked": own}) for each, own in zip(prompts, left, strict=True)]
    if as_json:
        say_json({"agents": [each.to_json() for each in prompts]})
        return
    blocks = ["\n".join(_agent_lines(each, verbose=verbose)) for each in _worth_showing(prompts)]
    if scope.path and len(scope.path) == 1:
        blocks[:0] = filter(None, ["\n".join(table_lines(prompts, str(scope.path[0]), verbose=verbose))])
    unchecked = list(dict.fromkeys(path for own in left for path in own))
    blocks += ["\n".join(unchecked_lines(unchecked, verbose=verbose)).rstrip()] if unchecked else []
    say("\n\n".join(blocks) or "No agent was found.")


def _worth_showing(prompts: Sequence[Prompt]) -> Sequence[Prompt]:
    """Leave out an agent with nothing of its own to show, as the user's is when a project borrows it all."""
    borrowed = {(each.kind, s.path) for each in prompts for s in _files(each) if s.borrowed}

    def adds_something(agent: Prompt) -> bool:
        is_bare_project = agent.kind == "folder" and all(s.role == "instructions" for s in agent.sources)
        return not is_bare_project and any(
            s.borrowed or (agent.kind, s.path) not in borrowed for s in _files(agent)
        )

    return list(filter(adds_something, prompts)) or prompts[:1]


def _files(agent: Prompt) -> list[PromptSource | SkillEntry]:
    return [*agent.sources, *agent.skills]


def _agent_lines(agent: Prompt, *, verbose: bool) -> Iterator[str]:
    yield f"{styled(agent.name, bold=True)}  {styled(agent.kind, dim=True)}"
    if not (agent.sources or agent.skills):
        yield "  The doctor sees no file that feeds this agent."
    groups: dict[str, list[PromptSource]] = {title: [] for title in _TITLES.values()}
    for source in agent.sources:  # a newer gateway may have more fates
        groups.setdefault(_TITLES.get(source.fate, source.fate), []).append(source)
    rows = {title: list(_rows(agent, sources, verbose=verbose)) for title, sources in groups.items()}
    width = max((len(name) for each in rows.values() for _, name, _ in each), default=0)
    for title, group_rows in rows.items():
        yield from [f"  {styled(title, dim=True)}"] if group_rows else []
        for source, name, remark in group_rows:
            mark = styled(*_MARKS.get(source.fate, ("?", "yellow")))
            yield f"    {mark} {name:{min(width, 60)}}  {remark}".rstrip()
    yield from _skill_lines(agent.skills, verbose=verbose)
    yield from _total(agent)
    for source in agent.sources:
        if source.text is not None:
            yield from ("", styled(f"── {_name(agent, source)} ──", bold=True), source.text)


def _skill_lines(skills: Sequence[SkillEntry], *, verbose: bool) -> Iterator[str]:
    """A row per skill, except that many of one fate share a row."""
    yield from [f"  {styled('Skills', dim=True)}"] if skills else []
    groups: dict[tuple[str, str], list[str]] = {}
    for skill in skills:
        groups.setdefault((skill.fate, skill.reason or "listed with the description"), []).append(skill.name)
    for (fate, why), names in groups.items():
        mark = styled(*_MARKS.get(fate, ("?", "yellow")))
        for name in names if verbose else [sampled(names, _MOST_ALIKE)]:
            yield f"    {mark} {name}  {styled(why, dim=True)}"


def _total(agent: Prompt) -> Iterator[str]:
    parts = [(each.tokens, _name(agent, each)) for each in agent.sources if each.tokens]
    parts += [(listed, "skills")] if (listed := sum(each.tokens or 0 for each in agent.skills)) else []
    largest = ", ".join(
        f"{name} ({tokens:,})" for tokens, name in sorted(parts, reverse=True)[:_LARGEST_NAMED]
    )
    if agent.tokens:
        yield f"  About {agent.tokens:,} tokens at every start." + (
            f" The largest: {largest}." if parts[1:] else ""
        )


def _rows(
    agent: Prompt, sources: list[PromptSource], *, verbose: bool
) -> Iterator[tuple[PromptSource, str, str]]:
    """A row per source, except that many notes of one fate share a row."""
    yield from ((each, _name(agent, each), _remark(each)) for each in sources if each.role != "note")
    notes = sorted((each for each in sources if each.role == "note"), key=_why)
    for why, found in groupby(notes, key=_why):
        alike = list(found)
        if verbose or len(alike) <= _MOST_ALIKE:
            yield from ((each, _name(agent, each), _remark(each)) for each in alike)
        else:
            size = sum(each.size or 0 for each in alike)
            yield alike[0], counted(len(alike), "note"), f"{size:,} bytes  {styled(why, dim=True)}"


def _name(agent: Prompt, source: PromptSource) -> str:
    """The path as seen from here. Memory kept elsewhere goes by its folder's name, not by a long key."""
    near = short_path(source.path, os.getcwd())
    if near.startswith(("/", "~")) and source.path.startswith(f"{agent.workspace}/"):
        return "…/" + os.path.relpath(source.path, os.path.dirname(agent.workspace))
    return near


def _remark(source: PromptSource) -> str:
    size = measure(source) if source.size is not None else ""
    return "  ".join(filter(None, [size, _why(source) and styled(_why(source), dim=True)]))


def _why(source: PromptSource) -> str:
    if source.fate == "on_demand":
        if source.reason == "listed" and source.role == "instructions":
            return "as a subagent, which is listed with its description"
        return source.detail or _ROUTES.get(source.reason or "", "")
    if source.reason == "blocked" and source.detail:
        return source.detail  # the size beside it already says "blocked"
    return ": ".join(filter(None, [source.reason, source.detail]))
