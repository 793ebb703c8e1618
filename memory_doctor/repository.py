"""Judges a repository by its own files, for each host that reads them. No home folder or state is read."""

import fnmatch
import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memory_doctor.catalog import all_codes
from memory_doctor.checks.repository_settings import NAME, RepositorySettings, read_settings
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.agent import Agent
from memory_doctor.core.context import Options
from memory_doctor.core.host import Host, all_hosts, host_of
from memory_doctor.core.problem import Problem
from memory_doctor.core.project import ProjectFiles
from memory_doctor.core.redaction import PathNamer
from memory_doctor.discovery.agents import memories_at
from memory_doctor.discovery.neighbours import with_neighbours
from memory_doctor.engine import diagnose_with, fence_of
from memory_doctor.environment import Environment
from memory_doctor.errors import InvalidInput, errno_name
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import lies_in
from memory_doctor.files.git import checkout_of
from memory_doctor.files.parsers import Malformed
from memory_doctor.files.repository import OwnFiles, RepositoryDisk
from memory_doctor.models.report import Report
from memory_doctor.models.validation import Checked, Finding
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.report.excerpts import with_text
from memory_doctor.report.merging import with_findings
from memory_doctor.terms import Access
from memory_doctor.text import printable

ONLY_READS = Checked(
    name="its limits and rules",
    status="skipped",
    reason=f"no file here is this host's own; name it under `hosts` in {NAME} if you use it",
)
_NOBODY = Environment(Path("/nonexistent/home"))


class _Run(NamedTuple):
    """An agent to diagnose, and which of its findings count."""

    agent: Agent
    # The folder that a command must be given to find this agent.
    folder: Path
    # False for a host that the team does not use. Its limits and rules then raise nothing.
    is_used: bool = True
    only: Collection[str] = ()


def by_repository(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Group files and folders by the real root of their checkout. Outside one, a folder is its own root."""
    groups: dict[Path, list[Path]] = {}
    for path in paths:
        if not os.path.lexists(path):
            raise InvalidInput(f"The path '{printable(str(path))}' does not exist.")
        real = (
            Path(os.path.realpath(path)) if path.is_dir() else Path(os.path.realpath(path.parent), path.name)
        )
        folder = real if real.is_dir() else real.parent
        root = checkout_of(Disk(), folder)
        if root is None:
            root = Path.cwd() if real != folder and folder.is_relative_to(Path.cwd()) else folder
        elif real == folder and not OwnFiles(root).include(str(folder)):
            root = folder
        groups.setdefault(root, []).append(real)
    return groups


class Repository:
    def __init__(self, root: Path) -> None:
        """Read the repository's settings. A fault in them raises `InvalidInput`, with the line."""
        self.root, self._disk = root, RepositoryDisk(root)
        self.settings = _settings_in(root)
        self._files = ProjectFiles.around(root, self._disk, PathNamer([root]), _NOBODY.home)

    def reports(
        self, targets: Sequence[Path], kinds: Sequence[str], options: Options, access: Access
    ) -> list[Report]:
        """A report for each host, and for each memory among the targets, on what lies at or below those."""
        places = {*map(str, targets), *map(os.path.realpath, targets)}
        runs = list(self._runs(targets, kinds or self.settings.values.hosts))
        agents = with_neighbours([run.agent for run in runs], self._disk)
        options, reports = replace(options, repository=self.root), []
        for run, agent in zip(runs, agents, strict=True):
            diagnosis = diagnose_with(self._disk.behind(fence_of(agent, _NOBODY)), agent, options, _NOBODY)
            report = self._report(run, diagnosis, places, access)
            loads = any(each.fate != "never" for each in diagnosis.facts.sources)
            reports += (
                [report] if report.validation.findings or (not run.only and (run.is_used or loads)) else []
            )
        return reports

    def _runs(self, targets: Sequence[Path], named: Sequence[str]) -> Iterator[_Run]:
        hosts = list(map(host_of, dict.fromkeys(named))) or sorted(all_hosts(), key=lambda host: host.kind)
        memories = {
            (agent.kind, agent.workspace): _Run(agent, folder)
            for folder in targets
            if folder.is_dir()
            for agent in memories_at(folder, named, _NOBODY, self._disk)
        }
        yield from memories.values()
        if all(
            lies_in(str(each), {str(run.folder) for run in memories.values()} - {str(self.root)})
            for each in targets
        ):
            return
        # In an agent's own workspace, AGENTS.md is that agent's.
        taken = (
            {"AGENTS.md"}
            if any(
                run.agent.workspace == self.root and run.agent.kind != "folder" for run in memories.values()
            )
            else set()
        )
        used = [host for host in hosts if named or self._has_any(set(host.own_names) - taken)]
        for host in (*used, *(each for each in hosts if each not in used and not taken)):
            yield from (
                run
                for run in self._runs_of(host, host in used)
                if (host.kind, run.agent.workspace) not in memories or not run.agent.live
            )
        if not used and not memories:
            yield from (
                _Run(each, self.root)
                for each in host_of("folder").at_path(self.root, self.root.name, _NOBODY, self._disk)
                if self._files.files
            )

    def _runs_of(self, host: Host, is_used: bool) -> Iterator[_Run]:
        """The host's agents at the root, which covers every subfolder's files, and where settings differ."""
        for agent in host.in_repository(self.root, _NOBODY, self._disk):
            is_main = agent.id == host.kind
            yield _Run(replace(agent, name=host.title) if is_main else agent, agent.workspace, is_used)
        for folder in (
            self._files.folders_with({os.path.dirname(each) for each in host.project_settings})
            if is_used
            else ()
        ):
            settings = {
                str(folder / name) for name in host.project_settings if self._disk.look(folder / name).exists
            }
            name = self._files.name_of(folder)
            for agent in host.in_repository(folder, _NOBODY, self._disk):
                if settings or not agent.start_folder:
                    renamed = replace(
                        agent, id=f"{agent.id}:{name}", name=f"{agent.name or host.title} in {name}"
                    )
                    yield _Run(renamed, agent.workspace, only=settings if agent.start_folder else ())

    def _has_any(self, names: Collection[str]) -> bool:
        paths = (f"{self.root}/{name}" for name in names)
        nested = (f"{folder}/{name}" for folder in self._files.folders_with(names) for name in names)
        return any(
            self._disk.look(path).exists and not self.settings.covers(path) for path in (*paths, *nested)
        )

    def _report(self, run: _Run, diagnosis: Diagnosis, places: Collection[str], access: Access) -> Report:
        def counts(problem: Problem) -> bool:
            paths = [str(problem.path or run.folder), *(str(path) for path, _ in problem.places)]
            is_asked_for = any(
                lies_in(each, places) or lies_in(self._disk.real(each), places) for each in paths
            )
            is_of_any_host = (
                problem.code.area in ("content", "check") and problem.code.name != "content.frontmatter"
            )
            return is_asked_for and (run.is_used or is_of_any_host) and (not run.only or paths[0] in run.only)

        quoted = {each.id: each for each in with_text(diagnosis, access).findings}
        findings, seen = [], Counter[str]()
        for each in (each for each in diagnosis.identified if counts(each.problem)):
            finding = quoted.get(each.id) or diagnosis.finding(each)
            findings.append(self._for_any_machine(finding, each.problem, run, seen))
        return with_findings(_narrowed(diagnosis.report(), run, places), findings, {})

    def _for_any_machine(self, finding: Finding, problem: Problem, run: _Run, seen: Counter[str]) -> Finding:
        """Give a finding an id that does not depend on where the checkout lies, and a command without it."""
        name = os.path.relpath(problem.path or run.folder, self.root)
        identity = f"{run.agent.kind}\0{finding.code}\0{name}\0{problem.subject}\0{problem.key}"
        seen[identity] += 1
        short = hashlib.sha256(f"{identity}\0{seen[identity]}".encode(errors="backslashreplace")).hexdigest()[
            :10
        ]
        update = {"id": f"{finding.code}/{short}"}
        if finding.cure in ("edit", "create"):
            update["fix"] = str(
                Command.of(PROGRAM, "fix", finding.code, "--path", str(run.folder), "--kind", run.agent.kind)
            )
        return finding.model_copy(update=update)


def _settings_in(root: Path) -> RepositorySettings:
    where = printable(os.path.relpath(root / NAME))
    try:
        settings = read_settings(Disk(), root)
        for each in settings.values.ignored:
            for pattern in (pattern for pattern in each.codes if pattern != "*"):
                if not fnmatch.filter((code.name for code in all_codes()), pattern):
                    raise Malformed(
                        f"wrong: no code matches '{pattern[:100]}'. `{PROGRAM} explain` lists them", each.line
                    )
    except Malformed as error:
        line = f", line {error.line}," if error.line else ""
        raise InvalidInput(printable(f"{where}{line} is {error}."), reason="invalid_settings") from None
    except OSError as error:
        raise InvalidInput(
            f"{where} cannot be read ({errno_name(error)}).", reason="invalid_settings"
        ) from None
    return settings


def _narrowed(report: Report, run: _Run, places: Collection[str]) -> Report:
    """Say what was not checked among these places, and that a host which only reads is not held to."""
    unchecked = [each for each in report.inventory.not_checked or () if lies_in(each, places)]
    inventory = report.inventory.model_copy(update={"not_checked": unchecked or None, "watched": None})
    checked = [*report.validation.checked, *(() if run.is_used else [ONLY_READS])]
    validation = report.validation.model_copy(update={"checked": checked})
    return report.model_copy(update={"inventory": inventory, "validation": validation})
