"""One user's doctor: its settings, state folder and agents, and their diagnoses."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from gateway.diagnoses.agents import Discovery, MissingAgents
from gateway.diagnoses.baseline import BaselineCompleter
from gateway.diagnoses.note_cache import NoteCache
from gateway.diagnoses.scans import Scans
from gateway.diagnoses.unfinished import unfinished_in
from gateway.settings import AgentSettings, Settings, config_path, load_settings, state_dir
from gateway.store.baselines import Baselines
from gateway.store.database import Database
from memory_doctor import Agent, Diagnosis, Environment, Options
from memory_doctor.catalog import code_named
from memory_doctor.core.agent import GoneAgent
from memory_doctor.core.host import host_of
from memory_doctor.discovery.agents import Declared, places_searched, started_agents
from memory_doctor.discovery.lookup import agents_named, choose_agent
from memory_doctor.engine import diagnose
from memory_doctor.errors import InvalidInput, NotFound
from memory_doctor.files.globs import LARGEST_GLOB, glob_size
from memory_doctor.text import printable


class Installation:
    """What every operation works with. `Service` adds the operations themselves."""

    def __init__(
        self,
        environment: Environment | None = None,
        *,
        config: Path | None = None,
        state: Path | None = None,
        folders: Sequence[Declared] = (),
        options: Options | None = None,
        start: Path | None = None,
    ) -> None:
        """Read the settings, and write nothing.

        `folders` replace the discovered and configured agents. Without them, the agents that would `start`
        in a folder join those, and come first.
        """
        environment = environment or Environment.current()
        self.config_path = config_path(config, environment)
        self.state_dir = state_dir(state, environment)
        self.settings: Settings = load_settings(self.config_path, environment.variables)
        self.environment = replace(environment, own_paths=(self.state_dir, self.config_path))
        self.scans = Scans()
        self.database = Database(self.state_dir)
        self.note_cache = NoteCache(self.state_dir)
        self._baselines = Baselines(self.database)
        self._searches = self.settings.discover and not folders
        self._configured = [self._declare(*entry) for entry in self.settings.agents.items()]
        formers = [Declared(each.id, former=each.former) for each in self._configured if each.former]
        here = [Declared("", start, is_start=True)] if start and self._searches else []
        self._declared = [*folders, *formers] if folders else [*here, *self._configured]
        self.options = self._with_settings(options or Options())
        self.is_given_folders = bool(folders)
        self._discovery = Discovery(self.environment, self._declared, search=self._searches)
        self._full_discovery = Discovery(self.environment, self._configured, search=True)
        self._missing_agents = MissingAgents(
            self.database, self._baselines, self.environment, folders, search=self._searches
        )
        self._completer = BaselineCompleter(self.database, self.every_agent)

    def agents(self, only: Collection[str] | None = None) -> list[Agent]:
        """Find the agents as they are now, with those that have gone. `only` confines them to these ids."""
        listed = (a for a in self.nameable() if not (isinstance(a, GoneAgent) and a.accepted))
        return [agent for agent in listed if only is None or agent.id in only]

    def nameable(self) -> list[Agent]:
        """Find the agents, and also those whose going has been accepted: their notes can be restored."""
        return self._missing_agents.added_to(self._discovery.agents())

    def every_agent(self) -> list[Agent]:
        """Find all agents, also those that `folders` or `discover = false` leave out: they still write."""
        found = self._discovery.agents()
        return found if self._searches else [*found, *self._full_discovery.agents()]

    def agents_starting_in(self, kind: str, folder: Path) -> list[Agent]:
        """Find the agents that feed a host's conversation in a folder, without looking at other projects."""
        started = started_agents(kind, folder, self.environment, self._configured)
        started += [
            agent for agent in self._missing_agents.inside(kind, folder, started) if not agent.accepted
        ]
        wanted = None if self._searches else {agent.key for agent in self.agents()}
        return [agent for agent in started if wanted is None or agent.key in wanted]

    def revisions(self) -> dict[str, str]:
        """By agent key, a value that changes with what the store tells its diagnosis. "" is for all."""
        return self._baselines.revisions()

    def newest_version(self) -> int:
        """The number of the last version that was recorded for any agent. Later ones get higher numbers."""
        return self._baselines.newest_version()

    def copies_consulted(self) -> list[str]:
        """The paths of the kept copies that the latest diagnoses have looked for."""
        return self._baselines.copies_consulted()

    def is_gone(self, agent_key: str) -> bool:
        """Whether the store keeps notes under this key whose folder is missing or emptied."""
        return self._missing_agents.is_gone(agent_key)

    def agent(self, name: str | None = None) -> Agent:
        """Find the agent of this name, or without one the default agent."""
        agents = self.agents() if name is None else self.nameable()
        return choose_agent(agents, name, self.settings.default_agent)

    def diagnose(self, agent: Agent, *, run_git: bool = False) -> Diagnosis:
        """Diagnose the agent afresh, with the settings, snapshots and verdicts applied."""
        return self.start_diagnosis(agent, run_git=run_git).result()

    def start_diagnosis(self, agent: Agent, *, run_git: bool = False) -> Future[Diagnosis]:
        """Start a diagnosis and return at once. A request over the network never sets `run_git`."""
        return self.scans.fresh(agent, self._examine_with_git if run_git else self._examine)

    def has_snapshot(self, agent: Agent) -> bool:
        return self._baselines.of(agent)[0] is not None

    def absence(self) -> str:
        """What to tell a user who has no agent."""
        places = ", ".join(map(str, places_searched(self.environment)))
        looked = f"Looked in: {places}." if self._searches else "Discovery is turned off in the settings."
        return printable(f"No agent was found. {looked} Name a folder with --path.")

    def settings_of(self, agent: Agent) -> AgentSettings:
        agents = self.agents()
        named = (each for name, each in self.settings.agents.items() if agent in agents_named(agents, name))
        return next(named, self.settings.agents.get(agent.declared_as, AgentSettings()))

    def _examine(self, agent: Agent, previous: Diagnosis | None, run_git: bool = False) -> Diagnosis:
        baseline, dismissed = self._baselines.of(agent)
        baseline = baseline and self._completer.added_to(baseline, agent, previous)
        entries = self.settings.agents.items()
        own = (
            each.protect for name, each in entries if name == agent.declared_as or agents_named([agent], name)
        )
        protect = (*self.options.protect, *chain.from_iterable(own))
        options = replace(
            self.options,
            run_git=run_git,
            baseline=baseline,
            dismissed=dismissed,
            protect=protect,
            unfinished=unfinished_in(self.state_dir, agent.real_workspace),
        )
        prepare = partial(self.note_cache.load, agent.key) if self.settings.monitor.keep_copies else None
        return diagnose(agent, options, self.environment, previous, prepare=prepare)

    def _examine_with_git(self, agent: Agent, previous: Diagnosis | None) -> Diagnosis:
        return self._examine(agent, previous, run_git=True)

    def _declare(self, name: str, entry: AgentSettings) -> Declared:
        """Turn an entry of the settings into an agent to find. Relative paths start at the file's folder."""
        path, project = (
            self.environment.expand(value, self.config_path.parent) if value else None
            for value in (entry.path, entry.project)
        )
        if entry.kind:
            host_of(entry.kind)
        word = entry.former
        former = (word, self.environment.expand(word, self.config_path.parent)) if word else None
        paths = tuple(self._mount(name, *each) for each in entry.paths.items())
        return Declared(name, path, entry.kind, project, former=former, paths=paths, is_setting=True)

    def _mount(self, name: str, inside: str, outside: str) -> tuple[str, Path]:
        if not (f"{inside}/".startswith(("/", "~/")) and inside.isprintable() and inside and outside):
            message = (
                f"agents.{name}.paths: '{inside}' = '{outside}' is no mount. Give the container's folder, "
                "starting with / or ~/, and then this machine's."
            )
            raise InvalidInput(printable(message), reason="invalid_settings")
        return inside, self.environment.expand(outside, self.config_path.parent)

    def _with_settings(self, options: Options) -> Options:
        try:
            ignored = frozenset(code_named(name).name for name in self.settings.ignore)
        except NotFound as error:
            raise InvalidInput(f"The `ignore` setting: {error}", reason="invalid_settings") from None
        patterns = chain(self.settings.protect, *(each.protect for each in self.settings.agents.values()))
        if any(glob_size(each) > LARGEST_GLOB for each in patterns):
            message = f"The `protect` setting has a pattern that expands past {LARGEST_GLOB:,} characters."
            raise InvalidInput(message, reason="invalid_settings")
        return replace(
            options,
            ignore=ignored,
            max_tokens=self.settings.max_tokens,
            check_programs=options.check_programs and self.settings.check_programs,
            probe=options.probe or self.settings.probe,
            probe_origins=tuple(self.settings.probe_origins),
            protect=(*options.protect, *self.settings.protect),
        )
