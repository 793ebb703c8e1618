"""The report for a terminal. Every string in a payload is already safe to print."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, groupby

from gateway.cli.meters import meter, short_path
from gateway.cli.output import addressed, styled
from gateway.cli.scope import working_directory
from memory_doctor import Finding, Inventory, Report, Validation
from memory_doctor.checks.coverage import ALL_MEMORY
from memory_doctor.checks.load import NEAR_LIMIT_SHARE
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.models.inventory import HostRelease, SourceEntry
from memory_doctor.models.validation import Summary
from memory_doctor.proposals.repairs import ID_PREFIX
from memory_doctor.report.merging import reported_once
from memory_doctor.terms import Severity
from memory_doctor.text import counted, printable
from memory_doctor.watch.status import WATCH_BROKEN

_MOST_UNCHECKED = 10
_OF_A_REPAIR = ("--proposal-id", "--yes")
_HEADINGS: dict[Severity, tuple[str, str]] = {
    "error": ("Errors", "red"),
    "warn": ("Warnings", "yellow"),
    "info": ("Info", "cyan"),
}


def report_lines(
    reports: Sequence[Report], *, verbose: bool = False, setup: Command | None = None, there: str = ""
) -> Iterator[str]:
    """The whole report, with the worst agents last, next to the prompt.

    Among several agents, unless `verbose`, a healthy one takes a line and info is only counted.
    `setup` is the command to suggest for agents that are not watched, and `there` is `Scope.there`.
    """
    folded = len(reports) > 1 and not verbose
    titles = agent_titles([report.inventory for report in reports])
    is_ill = [not _is_healthy(report.validation.summary) for report in reports]
    last, reports = verdict(reports), reported_once(reports)
    titled = list(zip(titles, reports, is_ill, strict=True))
    is_brief = [folded and _is_healthy(report.validation.summary) for report in reports]
    brief = list(compress(titled, is_brief))
    bare = [title for title, report, ill in brief if not ill and _is_only_installed(report)]
    joined = bare if len(bare) > 1 else []
    yield from (_one_line(*each) for each in brief if each[0] not in joined)
    yield from (
        [f"{styled('ok', 'green')}  {', '.join(joined)}  {styled('no files', dim=True)}"] if joined else []
    )
    yield from [""] if brief else []
    detailed = [each for each, short in zip(titled, is_brief, strict=True) if not short]
    for title, report, _ in sorted(detailed, key=lambda each: each[1].validation.summary.errors > 0):
        yield from _agent_lines(title, report, there, folded=folded)
    yield from _info_counts(reports) if folded else ()
    yield from unchecked_lines(_unchecked(reports), verbose=verbose)
    yield from _modelled_releases(reports)
    yield from _unwatched(reports, setup, there) if setup else ()
    yield last


def unchecked_lines(paths: Sequence[str], *, verbose: bool) -> Iterator[str]:
    if paths:
        yield styled("Not checked", bold=True) + styled(
            "  these look meant for an agent, but no host above reads them", dim=True
        )
        listed = paths if verbose else paths[:_MOST_UNCHECKED]
        yield from (f"  {short_path(path, str(working_directory()))}" for path in listed)
        yield from (
            [f"  and {more:,} more, which --verbose lists"] if (more := len(paths) - len(listed)) else []
        )
        yield ""


def agent_titles(inventories: Sequence[Inventory]) -> list[str]:
    """Each agent's name, with its id where another agent of its kind has the same name."""
    uses = Counter((each.name, each.kind) for each in inventories)
    return [
        f"{each.name} ({each.agent_id})" if uses[each.name, each.kind] > 1 else each.name
        for each in inventories
    ]


def finding_lines(
    findings: Sequence[Finding], workspace: str | None = None, there: str = ""
) -> Iterator[str]:
    """Findings under a heading per severity. Advice that several in a row share is given once."""
    for severity, group in groupby(findings, key=lambda finding: finding.severity):
        heading, colour = _HEADINGS.get(severity, (severity, "yellow"))  # a newer gateway may have more
        yield f"  {styled(heading, colour, bold=True)}"
        for (_, advice, command), found in groupby(group, key=lambda f: (f.code, f.advice, _command(f))):
            alike = list(found)
            for finding in alike:
                yield from _finding(finding, workspace, colour)
            first, *sample = addressed(advice).splitlines() if advice else [""]
            yield from [f"      {styled('→', dim=True)} {first}"] if first else []
            yield from (f"        {line}" for line in sample)
            if command:
                yield from (
                    [styled(f"      Run this{there}:", dim=True)]
                    if there and not runs_anywhere(command)
                    else []
                )
                yield f"      {styled('$', dim=True)} {command if alike[1:] else _next_step(alike[0])}"
        yield ""


def runs_anywhere(line: str) -> bool:
    """Whether a command that was printed under --url asks the gateway too, or needs none."""
    command = Command.parse(line)
    return command is not None and (command.is_explain or "--url" in command.words)


def _command(finding: Finding) -> str | None:
    """The next step for this finding and its like, with the code in the place of its id."""
    return (
        step.replace(finding.id, finding.code, 1) if (step := _next_step(finding)) and finding.cure else step
    )


def _next_step(finding: Finding) -> str | None:
    """The command to run, if the advice calls for one. Locally, `fix` does what a repair would."""
    command, advice = Command.parse(finding.fix), finding.advice or ""
    if command is None:
        return finding.fix
    if (advice and command.is_explain) or advice.startswith("Nothing"):
        return None
    if finding.cure != "create" or "--url" in command.words:
        return finding.fix
    flags = (
        word for word in command.words[3:] if word not in _OF_A_REPAIR and not word.startswith(ID_PREFIX)
    )
    return str(Command.of(PROGRAM, "fix", finding.id, *flags))


def _is_healthy(summary: Summary) -> bool:
    return not summary.errors and not summary.warnings


def _is_only_installed(report: Report) -> bool:
    """Whether it is a host's user-level agent, of which there is nothing to say."""
    inventory = report.inventory
    has_news = inventory.sources or inventory.skills or inventory.watched or report.validation.summary.info
    return inventory.name == f"{inventory.kind}:user" and not has_news


def _one_line(title: str, report: Report, shares_faults: bool) -> str:
    inventory, info = report.inventory, report.validation.summary.info
    facts = [] if title.startswith(f"{inventory.kind}:") else [inventory.kind]
    facts += [counted(inventory.notes.count, "note")] if inventory.notes and inventory.notes.count else []
    facts += ["watched"] if inventory.watched else []
    facts += [f"{info:,} info"] if info else []
    facts += ["has only faults that are listed for another agent"] if shares_faults else []
    mark = styled("!!", "yellow") if shares_faults else styled("ok", "green")
    return f"{mark}  {title}  {styled(', '.join(facts), dim=True)}".rstrip()


def _agent_lines(title: str, report: Report, there: str, *, folded: bool) -> Iterator[str]:
    inventory, validation = report.inventory, report.validation
    workspace = inventory.workspace.path
    yield f"{styled(title, bold=True)}  {styled(', '.join(_facts(inventory)), dim=True)}"
    yield styled(short_path(workspace), dim=True)
    yield ""
    limited = list(filter(_has_meter, inventory.sources or ()))
    if metered := [each for each in limited if _is_tight(each) or not (folded or each.reason == "subfolder")]:
        names = [short_path(each.path, workspace) for each in metered]
        width = max(map(len, names))
        yield from (f"  {name:{width}}  {meter(each)}" for name, each in zip(names, metered, strict=True))
        yield ""
    yield from finding_lines(
        [f for f in validation.findings if not folded or f.severity != "info"], workspace, there
    )
    coverage = list(_coverage(validation, folded=folded))
    yield from [*coverage, ""] if coverage else []


def _has_meter(source: SourceEntry) -> bool:
    """Whether to draw a bar: not for a borrowed file, nor for one that would wrongly look loaded."""
    if source.borrowed or source.reason in ("switched off", "wrong place"):
        return False
    return source.limit is not None or source.reason == "refused"


def _is_tight(source: SourceEntry) -> bool:
    return source.fate in ("cut", "never") or (source.size or 0) >= NEAR_LIMIT_SHARE * (source.limit or 0)


def _facts(inventory: Inventory) -> Iterator[str]:
    yield inventory.kind
    if inventory.notes and inventory.notes.count:
        yield counted(inventory.notes.count, "note")
    if inventory.records:
        yield counted(sum(inventory.records.values()), "record")
    if inventory.backend and (coverage := inventory.backend.coverage):
        yield f"{coverage.current:,} of {counted(coverage.notes, 'searched file')} current in the index"
    if inventory.watched:
        yield "watched"


def _place(path: str | None, line: int | None, workspace: str | None) -> str:
    return (
        "" if path in (None, workspace) else short_path(path or "", workspace) + (f":{line}" if line else "")
    )


def _finding(finding: Finding, workspace: str | None, colour: str) -> Iterator[str]:
    name, _, rest = finding.id.partition("/")
    title = styled(name, colour) + styled(f"/{rest}", dim=True)
    place = _place(finding.path, finding.line, workspace)
    yield "    " + "  ".join(filter(None, (title, place, "(dismissed)" if finding.dismissed else "")))
    yield f"      {finding.message}"
    others = [each for at in finding.places or () if (each := _place(at.path, at.line, workspace)) != place]
    # A loss of many files has no place of its own, and its message names the first few.
    yield from (
        [f"      Also at {', '.join(others)}."] if others and (place or finding.area != "history") else []
    )
    yield from [f"      It concerns {', '.join(finding.hosts)}."] if finding.hosts else []
    yield from (f"      {line}" for line in finding.evidence or ())
    yield from (f"      > {printable(line)}" for line in (finding.excerpt or "").splitlines())
    yield from (f"      cut off: {heading}" for heading in finding.cut_headings or ())


def _coverage(validation: Validation, *, folded: bool) -> Iterator[str]:
    shown = {finding.code for finding in validation.findings if not folded or finding.severity != "info"}
    yield from (
        f"  Not listed: {n:,} more of {code}" for code, n in validation.omitted.items() if code in shown
    )
    if not folded:
        ran = dict.fromkeys(check.name for check in validation.checked if check.status == "ran")
        yield styled(f"  Checked: {', '.join(ran) or 'nothing'}", dim=True)
    skipped: dict[str | None, list[str]] = {}
    for check in validation.checked:
        if check.status == "skipped":
            skipped.setdefault(check.reason, []).append(check.name)
    for reason, names in skipped.items():
        yield styled(f"  Skipped: {', '.join(names)} ({reason})", dim=True)


def _info_counts(reports: Sequence[Report]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for validation in (report.validation for report in reports):
        counts.update(f.code for f in validation.findings if f.severity == "info" and not f.dismissed)
        serious = {f.code for f in validation.findings if f.severity != "info"}
        counts.update({code: n for code, n in validation.omitted.items() if code not in serious})
    if counts:
        yield f"{styled('Info', 'cyan', bold=True)}  {styled('add --verbose for the details', dim=True)}"
        yield from (f"  {number:4,}  {code}" for code, number in counts.most_common())
        yield ""


def _modelled_releases(reports: Sequence[Report]) -> Iterator[str]:
    """Say which releases the rules come from, and which are in use where that is another."""
    releases = {(r.inventory.kind, r.inventory.host_release) for r in reports}
    named = sorted(f"{kind} {_release(each)}" for kind, each in releases if each)
    yield from [styled(f"Judged by the rules of {', '.join(named)}.", dim=True)] if named else []


def _release(release: HostRelease) -> str:
    remarks = ["read, not run"] if release.source_only else []
    remarks += [f"you have {release.found}"] if release.found not in (None, release.modelled) else []
    return f"{release.modelled} ({'; '.join(remarks)})" if remarks else release.modelled


def _unwatched(reports: Sequence[Report], setup: Command, there: str) -> Iterator[str]:
    """Suggest `setup` where there is no hook. One that cannot fire has a finding, with the step for that."""
    broken = {r.inventory.kind for r in reports for f in r.validation.findings if f.code == WATCH_BROKEN.name}
    if number := sum(r.inventory.watched is False and r.inventory.kind not in broken for r in reports):
        agents = counted(number, "agent is", "agents are")
        yield styled(
            f"{agents} not watched, so a loss can go unnoticed. To change that{there}: {setup}", dim=True
        )


def _unchecked(reports: Sequence[Report]) -> list[str]:
    return list(dict.fromkeys(path for report in reports for path in report.inventory.not_checked or ()))


def _doubt(reports: Sequence[Report]) -> str | None:
    """Why the agents cannot be called healthy although they have no error and no warning."""
    findings = (finding for report in reports for finding in report.validation.findings)
    if any(
        each.code == "load.ignored" and each.subject == ALL_MEMORY and not each.dismissed for each in findings
    ):
        return "a memory does not reach its agent yet"
    unchecked = _unchecked(reports)
    return f"{counted(len(unchecked), 'file was', 'files were')} not checked" if unchecked else None


def verdict(reports: Sequence[Report]) -> str:
    """The last line. A fault that several agents share is counted once."""
    total = sum((each.validation.summary for each in reported_once(reports)), Summary.of(()))
    unhealthy = sum(not _is_healthy(each.validation.summary) for each in reports)
    agents, doubt = counted(len(reports), "agent"), _doubt(reports)
    if not unhealthy:
        word = (
            f"{styled('No fault found', bold=True)}, but {doubt}"
            if doubt
            else styled("Healthy", "green", bold=True)
        )
        return f"{word}: {agents}, {total.in_words()}."
    word = styled("Needs attention", "red" if total.errors else "yellow", bold=True)
    return f"{word}: {unhealthy:,} of {agents}, {total.in_words()}."
