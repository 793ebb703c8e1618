"""Diagnoses a repository's agents, and words their reports so that every machine gives the same."""

import fnmatch
import hashlib
import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from memory_doctor.catalog import all_codes
from memory_doctor.checks.repository_settings import NAME, RepositorySettings, read_settings
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.context import Options
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.discovery.neighbours import with_neighbours
from memory_doctor.engine import diagnose_with, fence_of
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
from memory_doctor.repository.runs import NOBODY, Run, Runs
from memory_doctor.terms import Access
from memory_doctor.text import printable

ONLY_READS = Checked(
    name="its limits and rules",
    status="skipped",
    reason=f"no file here is this host's own; name it under `hosts` in {NAME} if you use it",
)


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

    def reports(
        self, targets: Sequence[Path], kinds: Sequence[str], options: Options, access: Access
    ) -> list[Report]:
        """A report for each host, and for each memory among the targets, on what lies at or below those."""
        places = {*map(str, targets), *map(os.path.realpath, targets)}
        runs = Runs(self.settings, self._disk).covering(targets, kinds)
        agents = with_neighbours([run.agent for run in runs], self._disk)
        options, reports = replace(options, repository=self.root), []
        for run, agent in zip(runs, agents, strict=True):
            diagnosis = diagnose_with(self._disk.behind(fence_of(agent, NOBODY)), agent, options, NOBODY)
            report = self._report(run, diagnosis, places, access)
            loads = any(each.fate != "never" for each in diagnosis.facts.sources)
            if report.validation.findings or (not run.only and (run.is_used or loads)):
                reports.append(report)
        return reports

    def _report(self, run: Run, diagnosis: Diagnosis, places: Collection[str], access: Access) -> Report:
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

    def _for_any_machine(self, finding: Finding, problem: Problem, run: Run, seen: Counter[str]) -> Finding:
        """Give a finding an id that does not depend on where the checkout lies, and a command without it."""
        name = os.path.relpath(problem.path or run.folder, self.root)
        identity = f"{run.agent.kind}\0{finding.code}\0{name}\0{problem.subject}\0{problem.key}"
        seen[identity] += 1
        digest = hashlib.sha256(f"{identity}\0{seen[identity]}".encode(errors="backslashreplace"))
        update = {"id": f"{finding.code}/{digest.hexdigest()[:10]}"}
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
                    cause = f"no code matches '{shown_setting(pattern)}'. `{PROGRAM} explain` lists them"
                    raise Malformed(f"wrong: {cause}", each.line)
    except Malformed as error:
        line = f", line {error.line}," if error.line else ""
        raise InvalidInput(printable(f"{where}{line} is {error}."), reason="invalid_settings") from None
    except OSError as error:
        raise InvalidInput(
            f"{where} cannot be read ({errno_name(error)}).", reason="invalid_settings"
        ) from None
    return settings


def _narrowed(report: Report, run: Run, places: Collection[str]) -> Report:
    """Say what was not checked among these places, and that a host which only reads is not held to."""
    unchecked = [each for each in report.inventory.not_checked or () if lies_in(each, places)]
    inventory = report.inventory.model_copy(update={"not_checked": unchecked or None, "watched": None})
    checked = [*report.validation.checked, *(() if run.is_used else [ONLY_READS])]
    validation = report.validation.model_copy(update={"checked": checked})
    return report.model_copy(update={"inventory": inventory, "validation": validation})
