"""The order in which an OpenClaw or Fased agent is examined."""

from functools import partial

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.config import VARIABLE_UNSET, config_problem
from memory_doctor.checks.content import CONFLICT_COPY
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.examine.layouts import (
    Layout,
    MemoryFile,
    enter_workspace,
    examine_layout,
    files_beside,
    layout_notes,
    read_memory_file,
    report_shadowed,
)
from memory_doctor.examine.stranded import report_stranded
from memory_doctor.hosts.openclaw import bootstrap, builtin, plugins, qmd
from memory_doctor.hosts.openclaw.backend_codes import QMD_UNSUPPORTED
from memory_doctor.hosts.openclaw.config import VARIABLE, BadConfig, read_config
from memory_doctor.hosts.openclaw.probe import examine_provider
from memory_doctor.hosts.openclaw.roster import ClawAgent
from memory_doctor.hosts.openclaw.session_memory import examine_session_memory
from memory_doctor.hosts.openclaw.setup import Setup
from memory_doctor.models.inventory import Qmd
from memory_doctor.scan.entry import Entry

_NEED_THE_CONFIG = ("plugin", "index", "embedding probe", "session memory")
_RETIRED = ("TOOLS.md", "HEARTBEAT.md")
_ONBOARDING = "The host would take this as proof that onboarding is over, and it is not."


def examine(exam: Examination) -> None:
    agent = exam.agent
    assert isinstance(agent, ClawAgent)
    setup = _read_setup(exam, agent)
    layout = None
    with exam.step("paths"):
        layout = _examine_workspace(exam, agent, setup)
    if layout is None:
        exam.skip("everything in the workspace", "the workspace cannot be entered")
        return
    with exam.step("load"):
        _examine_prompt(exam, agent, setup, layout)
    if setup is None:
        for name in _NEED_THE_CONFIG:
            exam.skip(
                name, "the host's config " + ("cannot be used" if agent.install else "is not beside it")
            )
        return
    with exam.step("plugin"):
        plugins.examine_plugin(exam, setup)
        exam.report(plugins.check_switches(setup) if layout.memory.has_notes else ())
    _examine_search(exam, setup, layout.memory)
    with exam.step("session memory"):
        examine_session_memory(exam, setup, layout)


def _read_setup(exam: Examination, agent: ClawAgent) -> Setup | None:
    setup = None
    if agent.install:
        with exam.step("config"):
            try:
                config = read_config(agent.install, exam.environment, exam.disk)
                setup = Setup(agent, agent.install, config, agent.install.environment(exam.environment))
            except BadConfig as bad:
                exam.report([config_problem(bad.path, bad.cause)])
    return setup


def _examine_workspace(exam: Examination, agent: ClawAgent, setup: Setup | None) -> Layout | None:
    place = enter_workspace(exam)
    layout = None
    if place.is_readable_directory:
        layout = examine_layout(exam, partial(_host_follows, exam, agent))
        layout.memory.surroundings_known = agent.install is not None or not _is_memory_alone(exam)
    elif place.entry.is_missing:
        _report_absence(exam, agent, setup)
    if agent.install and setup is None:
        exam.scaffolding_blocked = "The config cannot be used, so this may not be the agent's workspace."
    if layout and not layout.memory.has_notes and _once_held_notes(exam, setup):
        exam.scaffolding_blocked = checks.ONCE_HELD_NOTES
    if setup and (layout or (place.entry.is_missing and not VARIABLE.search(str(agent.workspace)))):
        notes = layout.memory.tree.notes if layout else []
        report_stranded(exam, notes, partial(layout_notes, exam.disk))
    return layout


def _is_memory_alone(exam: Examination) -> bool:
    """A copy of just the notes, as opposed to a whole workspace, lacks what its links point to."""
    return "AGENTS.md" not in exam.disk.names_or_none(exam.agent.workspace)


def _host_follows(exam: Examination, agent: ClawAgent, entry: Entry) -> bool:
    return bootstrap.link_refusal(exam, agent.release, entry) is None


def _report_absence(exam: Examination, agent: ClawAgent, setup: Setup | None) -> None:
    held_notes = _once_held_notes(exam, setup)
    if agent.install and setup is None:
        raise Skipped("the config, which says where the workspace is, cannot be used")
    if agent.install and (variable := VARIABLE.search(str(agent.workspace))):
        message = f"The workspace's path needs the variable {variable[2]}, which the doctor does not have."
        exam.report([Problem(VARIABLE_UNSET, message, agent.install.config)])
    elif agent.configured or held_notes:
        exam.report([checks.missing_workspace(agent.workspace, held_notes)])
    else:
        exam.report([checks.not_started(agent.workspace)])


def _once_held_notes(exam: Examination, setup: Setup | None) -> bool:
    if exam.once_held_notes or setup is None:
        return exam.once_held_notes
    return builtin.index_held_notes(exam, setup) or qmd.qmd_held_notes(exam, setup)


def _examine_prompt(exam: Examination, agent: ClawAgent, setup: Setup | None, layout: Layout) -> None:
    release, follows = agent.release, partial(_host_follows, exam, agent)
    files = {name: read_memory_file(exam, name, follows) for name in release.prompt_files}
    # Newer releases no longer load two of these, but a key in them is just as exposed.
    unloaded = files_beside(
        exam, lambda name: name not in files and (name in _RETIRED or CONFLICT_COPY.search(name))
    )
    layout.memory.prompt_files = [*(file.note for file in files.values() if file.note), *unloaded]
    if release.guards_onboarding and _is_onboarding(files, layout.memory):
        for root in (layout.upper.place, layout.folder):
            exam.blocked_scaffolds.setdefault(root.path, _ONBOARDING)
    memory_files = _loaded_memory_files(exam, agent, layout)
    if agent.install and setup is None:
        raise Skipped("the config, which holds the limits, cannot be used")
    exam.loads = bootstrap.measure_prompt(
        exam, bootstrap.budget_of(release, setup), [*files.values(), *memory_files]
    )


def _is_onboarding(files: dict[str, MemoryFile], memory: Memory) -> bool:
    waiting = files["BOOTSTRAP.md"].place.entry.exists and not memory.has_notes
    return waiting or not files["AGENTS.md"].place.entry.exists


def _loaded_memory_files(exam: Examination, agent: ClawAgent, layout: Layout) -> list[MemoryFile]:
    upper, lower, rule = layout.upper, layout.lower, agent.release.lowercase_memory
    if rule != "ignored" and upper.place.entry.is_missing and lower.place.entry.is_missing:
        message = "There is neither a MEMORY.md nor a memory.md."
        exam.report([Problem(checks.LOWERCASE_MEMORY_FILE_MISSING, message, lower.place.path)])
    if rule == "loaded":
        same = exam.disk.real(lower.place.path) == exam.disk.real(upper.place.path)
        return [upper] if same else [upper, lower]
    if rule == "fallback" and upper.place.entry.is_missing:
        return [lower]
    report_shadowed(exam, upper, lower)
    return [upper]


def _examine_search(exam: Examination, setup: Setup, memory: Memory) -> None:
    wants_qmd = setup.config.get("memory", "backend") == "qmd"
    uses_qmd = wants_qmd and not setup.agent.release.renamed
    builtin.describe_backend(exam, configured="qmd" if uses_qmd else "builtin")
    exam.qmd = Qmd(enabled=uses_qmd) if wants_qmd or not setup.agent.release.renamed else None
    if wants_qmd and not uses_qmd:
        message = "The config selects QMD, which this release no longer has."
        exam.report([Problem(QMD_UNSUPPORTED, message, setup.install.config)])
    idle = _why_search_is_idle(exam, setup)
    with exam.step("index"):
        if idle:
            raise Skipped(idle)
        (qmd.examine_qmd if uses_qmd else builtin.examine_builtin)(exam, setup, memory)
    with exam.step("embedding probe"):
        if idle or uses_qmd or setup.provider == "none":
            raise Skipped(idle or "no provider is in use")
        examine_provider(exam, setup)


def _why_search_is_idle(exam: Examination, setup: Setup) -> str | None:
    plugin = exam.memory_plugin
    if setup.search.get("enabled") is False:
        return "memory search is off"
    if plugin and not plugin.enabled:
        return "no memory plugin is running"
    return (
        "another plugin holds the memory slot"
        if plugin and plugin.configured_slot != plugins.BUNDLED
        else None
    )
