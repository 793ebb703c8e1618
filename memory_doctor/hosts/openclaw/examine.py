"""The order in which an OpenClaw or Fased agent is examined."""

from memory_doctor.checks.config import config_problem
from memory_doctor.checks.containers import is_mounted_over
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.memory import Memory
from memory_doctor.core.source import with_others
from memory_doctor.core.steps import Checking, Steps
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import BadConfig, read_config
from memory_doctor.hosts.openclaw.detection import written_version
from memory_doctor.hosts.openclaw.discovery import ClawAgent
from memory_doctor.hosts.openclaw.installs import Install
from memory_doctor.hosts.openclaw.plugins import check_switches, examine_plugin
from memory_doctor.hosts.openclaw.prompt import examine_prompt
from memory_doctor.hosts.openclaw.releases import OPENCLAW
from memory_doctor.hosts.openclaw.search import examine_search
from memory_doctor.hosts.openclaw.session_memory import examine_session_memory
from memory_doctor.hosts.openclaw.sharing import check_groups, check_sandbox
from memory_doctor.hosts.openclaw.skills import examine_skills
from memory_doctor.hosts.openclaw.sources import sources_of
from memory_doctor.hosts.openclaw.watch import check_watch
from memory_doctor.hosts.openclaw.workspace import examine_workspace
from memory_doctor.terms import Fields

_NEED_THE_CONFIG = ("plugin", "index", "embedding probe", "session memory")


def examine(ctx: CheckContext) -> Facts:
    agent, steps = ctx.agent, Steps(ctx.disk)
    assert isinstance(agent, ClawAgent)
    setup = steps.run("config", _read_setup, ctx, agent, agent.install) if agent.install else None
    found = written_version(setup.config) if setup else None
    release = {"modelled": agent.release.modelled, "found": found, "source_only": agent.release.source_only}
    sections: dict[str, object] = {"host_release": release}
    if setup and setup.install.product is OPENCLAW:
        sections["watched"] = steps.add("watch", check_watch(ctx, setup))
    workspace = steps.run("paths", examine_workspace, ctx, agent, setup)
    if workspace is None or workspace.layout is None:
        is_new = workspace is not None and workspace.is_new
        steps.skip("everything in the workspace", "the workspace cannot be entered", blocked=not is_new)
        return Facts(steps.done(), sections=sections)
    layout = workspace.layout
    prompt = steps.run("load", examine_prompt, ctx, agent, setup, layout) or []
    skills = steps.run("skills", examine_skills, ctx, agent, setup) or []
    searched = None if layout.folder.entry.is_link or is_mounted_over(ctx, layout.folder.path) else "memory"
    if setup is None:
        reason = "the host's config " + ("cannot be used" if agent.install else "is not beside it")
        for name in _NEED_THE_CONFIG:
            steps.skip(name, reason, blocked=agent.install is not None)
        sources = with_others(sources_of(agent.release, layout, prompt, None), skills)
        return Facts(steps.done(), sources, layout.memory, layout.roots, sections, searched_folder=searched)
    plugin = steps.run("plugin", _examine_plugin, ctx, setup, layout.memory)
    prompt_notes = [source.note for source in prompt if source.note and source.reason != "wrong place"]
    search, embedding = examine_search(ctx, steps, setup, layout, prompt_notes, plugin)
    sections |= {
        "memory_plugin": plugin,
        "backend": search.backend,
        "qmd": search.qmd,
        "session_memory": steps.run("session memory", examine_session_memory, ctx, setup, layout),
    }
    return Facts(
        steps.done(),
        with_others(sources_of(agent.release, layout, prompt, search), skills),
        layout.memory,
        layout.roots,
        sections={name: section for name, section in sections.items() if section is not None},
        embedding=embedding,
        searched_folder=None if search.obstacle == "switched off" else searched,
    )


def _read_setup(ctx: CheckContext, agent: ClawAgent, install: Install) -> Checking[AgentConfig | None]:
    try:
        config = read_config(install, ctx.environment, ctx.disk)
    except BadConfig as bad:
        yield config_problem(bad.path, bad.cause)
        return None
    return AgentConfig(agent, install, config, install.environment(ctx.environment))


def _examine_plugin(ctx: CheckContext, setup: AgentConfig, memory: Memory) -> Checking[Fields]:
    plugin = yield from examine_plugin(ctx, setup)
    if memory.has_notes:
        yield from check_switches(setup)
    yield from check_sandbox(ctx, setup, memory)
    yield from check_groups(ctx, setup, memory)
    return plugin
