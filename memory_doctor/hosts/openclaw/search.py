"""Runs the `index` and `embedding probe` steps on the search backend that the config selects."""

from dataclasses import replace
from typing import NamedTuple

from memory_doctor.checks.layouts import Layout
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Probe
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Obstacle
from memory_doctor.core.steps import Steps
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.builtin import examine_builtin
from memory_doctor.hosts.openclaw.indexes import Search
from memory_doctor.hosts.openclaw.plugins import BUNDLED
from memory_doctor.hosts.openclaw.probe import examine_provider
from memory_doctor.hosts.openclaw.qmd import examine_qmd
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fields


class _Idle(NamedTuple):
    """Why neither backend is in use, and what that means for the notes."""

    reason: str
    obstacle: Obstacle


def examine_search(
    ctx: CheckContext,
    steps: Steps,
    setup: AgentConfig,
    layout: Layout,
    prompt_notes: list[Note],
    plugin: Fields | None,
) -> tuple[Search, Probe]:
    has_qmd, wants_qmd = setup.agent.release.has_qmd, setup.config.get("memory", "backend") == "qmd"
    uses_qmd = wants_qmd and has_qmd
    if wants_qmd and not has_qmd:
        message = "The config selects QMD, which this release no longer has."
        steps.add(setup.agent.kind, [Problem(codes.QMD_UNSUPPORTED, message, setup.install.config)])
    search = Search(
        {"configured": "qmd" if uses_qmd else "builtin"},
        {"enabled": uses_qmd} if wants_qmd or has_qmd else None,
    )
    if idle := _why_idle(setup, plugin):
        steps.skip("index", idle.reason)
        steps.skip("embedding probe", idle.reason)
        return replace(search, obstacle=idle.obstacle), Probe()
    if uses_qmd:
        search = steps.run("index", examine_qmd, ctx, setup, layout, search) or search
    else:
        search = steps.run("index", examine_builtin, ctx, setup, layout, prompt_notes, search) or search
    if uses_qmd or setup.provider == "none":
        steps.skip("embedding probe", "no provider is in use")
        return search, Probe()
    embedding = steps.run("embedding probe", examine_provider, ctx, setup, search.backend.get("provider"))
    return search, embedding or Probe()


def _why_idle(setup: AgentConfig, plugin: Fields | None) -> _Idle | None:
    if setup.search.get("enabled") is False:
        return _Idle("memory search is off", "switched off")
    if plugin and not plugin["enabled"]:
        return _Idle("no memory plugin is running", "switched off")
    if plugin and plugin["configured_slot"] != BUNDLED:
        return _Idle("another plugin holds the memory slot", "not checked")
    return None
