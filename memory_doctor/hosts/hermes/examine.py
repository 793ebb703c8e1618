"""Examines one Hermes profile."""

from collections.abc import Sequence
from dataclasses import replace

from memory_doctor.checks import layouts
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.memory import Memory
from memory_doctor.core.source import Source, other_notes, with_others
from memory_doctor.core.steps import Checking, Steps
from memory_doctor.hosts.hermes.config import read_config
from memory_doctor.hosts.hermes.entries import MEMORY_FILES, USER
from memory_doctor.hosts.hermes.install import find_install
from memory_doctor.hosts.hermes.instructions import examine_instructions
from memory_doctor.hosts.hermes.memory_files import examine_memory_files
from memory_doctor.hosts.hermes.provider import check_provider
from memory_doctor.hosts.hermes.releases import Release, release_of
from memory_doctor.hosts.hermes.saving import check_saving
from memory_doctor.hosts.hermes.scanner import Scanner
from memory_doctor.hosts.hermes.skills import examine_skills
from memory_doctor.hosts.hermes.subfolders import examine_subfolders
from memory_doctor.hosts.hermes.threat_rules import read_threat_rules
from memory_doctor.hosts.hermes.watch import check_watch
from memory_doctor.notes.tree import Note


def examine(ctx: CheckContext) -> Facts:
    steps = Steps(ctx.disk)
    install = find_install(ctx.environment, ctx.disk)
    scanner = Scanner(read_threat_rules(install, ctx.disk), ctx.disk)
    release = release_of(install.release if install else None)
    if not ctx.agent.live:
        return _examine_project(ctx, steps, scanner, release)
    config = steps.run("config", read_config, ctx)
    layout = steps.run("paths", _examine_folder, ctx)
    files = {spec: layouts.read_memory_file(ctx, spec.name, lambda entry: True) for spec in MEMORY_FILES}
    memory = _memory(layout.memory, files[USER].note) if layout and layout.memory else None
    instructions = steps.run("instructions", examine_instructions, ctx, config, scanner, release) or []
    memories = steps.run("load", examine_memory_files, ctx, memory, files, config, scanner, release)
    nested = steps.run("instructions", examine_subfolders, ctx, scanner, release) or []
    skills = steps.run("skills", examine_skills, ctx, config) or []
    if lacking := scanner.threats.lacking:
        steps.skip("threat rules", f"{lacking}; only invisible characters were looked for")
    plugin = watched = None
    if config is not None:
        steps.run("saving", check_saving, ctx, config, files)
        plugin = steps.run("provider", check_provider, ctx, config, install)
        watched = steps.add("watch", check_watch(ctx, config))
    sections = {"memory_plugin": plugin, "host_release": release.fields(), "watched": watched}
    sources = sorted([*instructions, *(memories or ())], key=lambda source: source.reason == "wrong place")
    sources = with_others([*sources, *nested], skills)
    if layout is None or memory is None:
        return Facts(steps.done(), sources, sections=sections)
    sources += _other_notes(memory, sources, checked=memories is not None)
    roots = (*layout.roots, {"id": USER.name, **files[USER].place.fields()})
    return Facts(steps.done(), sources, memory, roots, sections)


def _examine_project(ctx: CheckContext, steps: Steps, scanner: Scanner, release: Release) -> Facts:
    """A project's files alone, with no profile around them."""
    sources = steps.run("instructions", examine_instructions, ctx, None, scanner, release) or []
    sources += steps.run("instructions", examine_subfolders, ctx, scanner, release) or []
    steps.skip("threat rules", "they come with each install; only invisible characters were looked for")
    return Facts(steps.done(), sources, sections={"host_release": release.fields()})


def _examine_folder(ctx: CheckContext) -> Checking[layouts.FlatLayout]:
    layout = yield from layouts.examine_flat_layout(ctx)
    yield from layouts.check_index_exists(layout)
    yield from layouts.check_started(ctx, layout)
    return layout


def _memory(found: Memory, user: Note | None) -> Memory:
    """The folder's notes, with a linked USER.md too, which the host follows and a walk does not."""
    linked = [user] if user and user.linked else []
    return replace(found, tree=replace(found.tree, notes=[*found.tree.notes, *linked]), entry_separator="§")


def _other_notes(memory: Memory, described: Sequence[Source], checked: bool) -> list[Source]:
    others = other_notes(memory.tree.notes, described, "never", "wrong place" if checked else "not checked")
    detail = (
        "Hermes reads only MEMORY.md and USER.md here"
        if checked
        else "the memory files could not be examined"
    )
    return [source._replace(detail=detail) for source in others]
