"""Examines one of Gemini CLI's agents."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from memory_doctor.checks.config import config_problem
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source, with_others
from memory_doctor.core.steps import Blocked, Checking, Outcome, Skip, Steps
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.layers import Layer
from memory_doctor.files.parsers import Malformed
from memory_doctor.hosts.gemini import memory as private
from memory_doctor.hosts.gemini.extensions import active_extensions, allows_only_listed
from memory_doctor.hosts.gemini.instructions import examine_instructions
from memory_doctor.hosts.gemini.settings import (
    USUAL,
    Settings,
    parse_settings,
    parse_trust,
    read_layer,
    strings_in,
    trust_by_rules,
    trust_by_switch,
    trust_file,
)
from memory_doctor.hosts.gemini.skills import examine_skills
from memory_doctor.hosts.gemini.watch import watch_of
from memory_doctor.instructions.reading import read_instructions

_SECTIONS = {"host_release": {"modelled": "0.72.0"}}
_NO_SETTINGS = "a settings file cannot be used, and Gemini CLI does not start without it"
_OLD_KEY = IGNORED.advising('Move its value to "context": {"fileName": …}.')


def examine(ctx: CheckContext) -> Facts:
    agent, steps = ctx.agent, Steps(ctx.disk)
    layout = steps.run("paths", private.examine_folder, ctx) if agent.live or agent.project_gone else None
    memory, roots = (layout.memory, layout.roots) if layout else (None, ())
    notes = memory.tree.notes if memory else []
    if not isinstance(agent, CodingAgent):
        why = "its project's folder no longer exists"
        sources = [Source.of(note, "note", "never", "wrong place", why) for note in notes]
        return Facts(steps.done(), sources, memory, roots, _SECTIONS)
    if (settings := steps.run("config", _read_settings, ctx, agent)) is None:
        sources = [Source.of(note, "note", "never", "not checked", _NO_SETTINGS) for note in notes]
        return Facts(steps.done(), [*_unjudged(ctx, agent), *sources], memory, roots, _SECTIONS)
    start = None if allows_only_listed(settings) else agent.start_folder
    extensions = list(active_extensions(ctx.disk, agent.state_folder, start)) if start else []
    sources = steps.run("instructions", examine_instructions, ctx, agent, settings, extensions) or []
    if memory:
        sources = steps.run("load", private.examine_notes, ctx, memory, sources) or sources
    skills = steps.run("skills", examine_skills, ctx, agent, settings, extensions) or []
    watched = steps.add("watch", _examine_watch(ctx, agent, settings))
    return Facts(steps.done(), with_others(sources, skills), memory, roots, {**_SECTIONS, "watched": watched})


def _unjudged(ctx: CheckContext, agent: CodingAgent) -> Iterator[Source]:
    """The files that load under any settings. They are still searched, checked and kept."""
    for path in (folder / USUAL for folder in agent.chain or [agent.state_folder]):
        if ctx.disk.look(path).is_file and (note := read_instructions(ctx, path, loads=False)):
            yield Source.of(note, "instructions", "never", "not checked", _NO_SETTINGS)


def _read_settings(ctx: CheckContext, agent: CodingAgent) -> Checking[Settings]:
    user = yield from _read(ctx, agent.state_folder / "settings.json")
    settings, start = Settings((user,)), agent.start_folder
    if (is_trusted := trust_by_switch(ctx.environment, user)) is None:
        rules = yield from _read(ctx, trust_file(ctx.environment), parse_trust)
        is_trusted = start is None or trust_by_rules(ctx.disk, rules, start)
    if start and ctx.disk.real(start / ".gemini") != ctx.disk.real(agent.state_folder):
        # It must parse even where it is not trusted.
        own = yield from _read(ctx, start / ".gemini/settings.json")
        settings = Settings((user, own)) if is_trusted else settings
    yield from _check_settings(settings, settings.layers[1:] if start else settings.layers)
    return replace(settings, is_trusted=is_trusted)


def _read(
    ctx: CheckContext, path: Path, parse: Callable[[str], dict[str, Any]] = parse_settings
) -> Checking[Layer]:
    try:
        return read_layer(ctx.disk, path, parse)
    except (Malformed, OSError) as error:
        yield config_problem(path, error)
        raise Blocked(_NO_SETTINGS) from None


def _check_settings(settings: Settings, own: tuple[Layer, ...]) -> Iterator[Outcome]:
    for layer in own:
        if not set(strings_in(layer.values.get("contextFileName"))) <= set(settings.names):
            message = "Gemini CLI no longer reads contextFileName, so a file that it names does not load."
            yield Problem(_OLD_KEY, message, layer.path, key="contextFileName")
    if settings.joined("context.includeDirectories"):
        yield Skip("the files of context.includeDirectories", "name those folders to have them checked")
    if allows_only_listed(settings):
        yield Skip("extensions", "the doctor does not apply the patterns of security.allowedExtensions")


def _examine_watch(ctx: CheckContext, agent: CodingAgent, settings: Settings) -> Checking[bool]:
    """The user's agent reports a fault of the hook, and a project's only one that is peculiar to it."""
    state = agent.state_folder
    users = watch_of(ctx, state, Settings(settings.layers[:1]), state.parent)
    if agent.start_folder is None:
        return (yield from users.report())
    own = watch_of(ctx, state, settings, agent.start_folder)
    return (yield from own.report()) if users.watched else own.watched
