"""Examines one of Codex's agents."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from memory_doctor.checks.config import config_problem
from memory_doctor.checks.layouts import enter_workspace
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source, with_others
from memory_doctor.core.steps import Blocked, Checking, Outcome, Skipped, Steps
from memory_doctor.files.layers import Layer
from memory_doctor.files.parsers import Malformed
from memory_doctor.hosts.codex import instructions, memories
from memory_doctor.hosts.codex.config import Config, read_layer
from memory_doctor.hosts.codex.discovery import CodexAgent, state_folder
from memory_doctor.hosts.codex.hooks import check_hooks
from memory_doctor.hosts.codex.jobs import check_jobs
from memory_doctor.hosts.codex.project import Project
from memory_doctor.hosts.codex.skills import examine_skills
from memory_doctor.hosts.codex.watch import watch_of

_SECTIONS = {"host_release": {"modelled": "0.177.3"}}
_NO_CONFIG = "a config.toml cannot be used, and Codex does not start without it"
_LOAD_SETTINGS = ("project_doc_max_bytes", "project_doc_fallback_filenames", "memories")
_UNUSED_SETTINGS = IGNORED.advising(
    "If you trust the project, start Codex in it and say so. Otherwise move the setting to your config.toml."
)


def examine(ctx: CheckContext) -> Facts:
    agent = cast(CodexAgent, ctx.agent)
    if agent.layout:
        return _examine_project(ctx, agent, agent.layout)
    return _examine_user(ctx, agent)


def _examine_user(ctx: CheckContext, agent: CodexAgent) -> Facts:
    steps, state = Steps(ctx.disk), agent.state_folder
    user = steps.run("config", _read_layer, ctx, state)
    folder = steps.run("paths", memories.read_folder, ctx)
    memory, regenerated = folder or (None, [])
    prompt_files = steps.run("instructions", instructions.examine_user_file, ctx, state) or []
    notes: list[Source] = []
    if user and folder:
        config = Config((user,))
        notes = steps.run("memories", memories.examine_memories, ctx, config, memory, regenerated) or []
        steps.run("consolidation", check_jobs, ctx, config)
        steps.run("hooks", _check_user_hooks, ctx, config)
    elif memory:
        steps.skip("memories", _NO_CONFIG, blocked=True)
        notes = [Source.of(note, "note", "never", "not checked", _NO_CONFIG) for note in memory.tree.notes]
    # The summary is ahead of the instructions in the prompt.
    sources = sorted([*notes, *prompt_files], key=lambda s: ("index", "instructions", "note").index(s.role))
    if user:
        first = steps.add(
            "instructions", instructions.examine_configured(ctx, Config((user,)), borrows_users=False)
        )
        skills = steps.run("skills", examine_skills, ctx, agent, Config((user,)))
        sources = [*(first or ()), *with_others(sources, skills or ())]
    roots = [{"id": "memory-dir", **ctx.locate(ctx.agent.workspace).fields()}]
    watched = user and steps.add("watch", _examine_watch(ctx, Config((user,))))
    return Facts(steps.done(), sources, memory, roots, {**_SECTIONS, "watched": watched})


def _examine_project(ctx: CheckContext, agent: CodexAgent, project: Project) -> Facts:
    steps, state = Steps(ctx.disk), agent.state_folder
    steps.run("paths", enter_workspace, ctx)
    found = steps.run("config", _read_project_config, ctx, state, project)
    if found is None:
        return Facts(steps.done(), sections=_SECTIONS)
    config, layers = found
    users = steps.add("user's instructions", instructions.borrow_user_file(ctx, state))
    borrowed = filter(None, [memories.summary_source(ctx, config), *(users or ())])
    sources = {source.path: source._replace(borrowed=True) for source in borrowed}
    config_in = partial(_config_in, ctx, project, config)
    for source in (
        steps.run("instructions", instructions.examine_chain, ctx, project, config, config_in) or ()
    ):
        sources.setdefault(source.path, source)
    first = steps.add("instructions", instructions.examine_configured(ctx, config, borrows_users=True))
    skills = steps.run("skills", examine_skills, ctx, agent, config)
    steps.run("hooks", _check_project_hooks, ctx, project, config, layers)
    sections = {**_SECTIONS, "watched": watch_of(ctx, config).watched}
    return Facts(
        steps.done(), [*(first or ()), *with_others(list(sources.values()), skills or ())], sections=sections
    )


def _read_layer(ctx: CheckContext, folder: Path) -> Checking[Layer]:
    try:
        return read_layer(ctx.disk, folder)
    except (Malformed, OSError) as error:
        yield config_problem(folder / "config.toml", error)
        raise Blocked(_NO_CONFIG) from None


def _read_project_config(
    ctx: CheckContext, state: Path, project: Project
) -> Checking[tuple[Config, list[Layer]]]:
    """The settings in force, and the project's own config files, whether Codex uses them or not."""
    config, layers = Config(((yield from _read_layer(ctx, state)),)), []
    for folder in project.chain:
        own = folder / ".codex"
        if not ctx.disk.look(own).is_directory or ctx.disk.real(own) == ctx.disk.real(state):
            continue
        if project.trusts_settings_in(folder, config):
            layers.append((yield from _read_layer(ctx, own)))
            config = Config((*config.layers, layers[-1]))
        else:
            with suppress(Malformed, OSError):
                layers.append(read_layer(ctx.disk, own))
                yield from _check_unused(layers[-1])
    return config, layers


def _config_in(ctx: CheckContext, project: Project, config: Config, folder: Path) -> Config:
    """The settings for a start in another folder of the project."""
    for each in (*reversed(folder.parents), folder)[len(project.chain[0].parts) :]:
        if each not in project.chain and project.trusts_settings_in(each, config):
            with suppress(Malformed, OSError):
                config = Config((*config.layers, read_layer(ctx.disk, each / ".codex")))
    return config


def _check_unused(layer: Layer) -> Iterator[Problem]:
    if keys := [key for key in _LOAD_SETTINGS if key in layer.values]:
        message = f"Codex ignores {' and '.join(keys)} in this file, because the project is not trusted."
        yield Problem(_UNUSED_SETTINGS, message, layer.path)


def _check_user_hooks(ctx: CheckContext, config: Config) -> Iterator[Outcome]:
    if ctx.agent.paths or config.user.path.parent != state_folder(ctx.environment, ctx.disk):
        raise Skipped("approvals name a hook's full path, and this may be a copy; name it in CODEX_HOME")
    yield from check_hooks(ctx, config, [config.user])


def _examine_watch(ctx: CheckContext, config: Config) -> Checking[bool | None]:
    """Say whether the user's agent is watched. That cannot be told of a copy of the state folder."""
    if ctx.agent.paths or config.user.path.parent != state_folder(ctx.environment, ctx.disk):
        return None
    return (yield from watch_of(ctx, config).report())


def _check_project_hooks(
    ctx: CheckContext, project: Project, config: Config, layers: list[Layer]
) -> Iterator[Outcome]:
    if project.is_taken_as_trusted and layers:
        raise Skipped("each user approves the hooks in their own config")
    if project.is_work_tree and layers:
        raise Skipped("the hooks of a git work tree are checked in its main checkout")
    if layers:
        yield from check_hooks(ctx, config, layers)
