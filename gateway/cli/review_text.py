"""Groups the changes that await review into entries, and words them for a terminal and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os.path import basename
from typing import Any

from gateway.cli.cure_text import agent_heading
from gateway.cli.log import accident_mark
from gateway.cli.meters import short_path
from gateway.cli.output import styled
from gateway.cli.patches import for_terminal
from gateway.models.review import Unreviewed
from gateway.models.when import local_time
from memory_doctor import Diagnosis
from memory_doctor.changes.findings import MOST_FILES_APART, PROTECTED_CHANGED
from memory_doctor.changes.lines import hash_of, keys_of, utf8_of
from memory_doctor.core.baseline import Baseline
from memory_doctor.core.redaction import shown
from memory_doctor.cures.context import CureContext
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.report.patch import PatchLine, unified_diff
from memory_doctor.secrets.known import secrets_in
from memory_doctor.secrets.replace import masked_file
from memory_doctor.text import counted, iso_time, sampled

# The changes that get one answer. They are of one agent.
Entry = list[Unreviewed]

_MOST_LISTED = 12


def entries_of(items: Sequence[Unreviewed]) -> list[Entry]:
    """Make one entry of many files that one snapshot recorded, and one of notes and their index rows."""
    together: dict[object, Entry] = defaultdict(list)
    for item in items:
        together[item.agent.key, item.recorded_at, item.accident, item.severity].append(item)
    entries = [
        entry
        for alike in together.values()
        for entry in ([alike] if len(alike) > MOST_FILES_APART else _apart(alike))
    ]
    rank = {item: number for number, item in enumerate(items)}
    return sorted(entries, key=lambda entry: min(map(rank.__getitem__, entry)))


def _apart(items: Entry) -> list[Entry]:
    """An entry for each file. One whose changed lines all name added or removed notes goes with those."""
    for index in (item for item in items if item.change == "edited"):
        old, new = (set((text or b"").splitlines()) for text in (index.difference.old, index.difference.new))
        rows = [line.decode(errors="replace") for line in old ^ new if line.strip()]
        notes = [
            each
            for each in items
            if each.change != "edited" and any(basename(each.path) in row for row in rows)
        ]
        if notes and all(any(basename(each.path) in row for each in notes) for row in rows):
            return [[*notes, index], *([each] for each in items if each is not index and each not in notes)]
    return [[item] for item in items]


class ReviewText:
    """Words changes with every secret masked that their agents' files or any of their texts hold."""

    def __init__(self, items: Iterable[Unreviewed]) -> None:
        self._secrets: dict[bytes, str] = {}
        self._read: set[Diagnosis | bytes] = set()
        self._learn_secrets(items)

    def lines(self, entry: Entry) -> Iterator[str]:
        """The entry, with the diff of each file."""
        self._learn_secrets(entry)
        yield agent_heading(entry[0].agent)
        for item in entry:
            patch = self._patch(item)
            yield self._title(item, patch)
            if item.is_gone_agent:
                yield from (shown(each.problem.message) for each in item.findings)
            yield from for_terminal([line for line in patch if line.kind != "header"])
            yield from for_terminal(list(self._lost_unseen(item, patch)))
            if before := item.before_loss:
                back = f"Reverting takes back only the loss and what followed, to version {before.version}."
                yield styled(back, dim=True)
            yield ""

    def overview(self, entry: Entry) -> Iterator[str]:
        """An entry of many files, without their diffs."""
        yield agent_heading(entry[0].agent)
        # Among many removed notes, the one file that was edited is the one to see.
        counts = Counter(item.change for item in entry)
        listed = sorted(entry, key=lambda item: counts[item.change])[:_MOST_LISTED]
        yield from (self._title(item, self._patch(item)) for item in listed)
        yield from [f"and {counted(len(entry) - len(listed), 'more file')}"] if entry[len(listed) :] else []
        yield ""

    def row(self, item: Unreviewed) -> dict[str, Any]:
        """One of the `items` of `--json`. It holds no memory text."""
        added, removed = _counts(item, self._patch(item))
        row = {
            "agentId": item.agent.id,
            "path": item.sharers[0].diagnosis.namer.name(item.path),
            "change": item.change,
            "linesAdded": added,
            "linesRemoved": removed,
            "linesLost": len(item.lost_hashes),
            "since": iso_time(item.since),
            "findingIds": list(dict.fromkeys(each.id for each in item.findings)),
            "accident": item.accident,
            "sharedWith": [agent_id for agent_id, _ in _others(item)] or None,
            "gone": item.is_gone_agent or None,
            "notCompared": item.difference.obstacle and shown(item.difference.obstacle),
        }
        return {key: value for key, value in row.items() if value is not None}

    def _learn_secrets(self, items: Iterable[Unreviewed]) -> None:
        for item in items:
            texts = (item.difference.old, item.difference.new, *(each.copy for each in item.lost))
            sources: set[Diagnosis | bytes] = {
                *filter(None, texts),
                *(each.diagnosis for each in item.sharers),
            }
            for each in sources - self._read:
                self._secrets |= secrets_in(utf8_of(each)) if isinstance(each, bytes) else known_secrets(each)
            self._read |= sources

    def _patch(self, item: Unreviewed) -> list[PatchLine]:
        if obstacle := item.difference.obstacle:
            return [PatchLine("remark", obstacle.encode())]
        return list(unified_diff("", item.difference.old, item.difference.new, self._secrets))

    def _title(self, item: Unreviewed, patch: Sequence[PatchLine]) -> str:
        if item.is_gone_agent:
            return styled("This agent has gone", "yellow", bold=True)
        added, removed = _counts(item, patch)
        is_protected = any(each.problem.code.name == PROTECTED_CHANGED.name for each in item.findings)
        others = {name for _, name in _others(item)}
        columns = [
            styled(name_of(item), bold=True),
            _target_of(item),
            item.change if item.differs else "as it was",
            styled(local_time(item.since), dim=True),
            f"{styled(f'+{added}', 'green')} {styled(f'-{removed}', 'red')}" if added or removed else "",
            f"{counted(len(item.lost_hashes), 'line')} lost" if item.lost else "",
            accident_mark(item.accident) if item.accident else "",
            styled("(protected)", "yellow", bold=True) if is_protected else "",
            styled(shown(f"shared with {sampled(others)}"), dim=True) if others else "",
        ]
        return "  ".join(filter(None, columns))

    def _lost_unseen(self, item: Unreviewed, patch: Sequence[PatchLine]) -> Iterator[PatchLine]:
        """The lost lines that the diff does not show."""
        has_hunks = any(line.kind == "hunk" for line in patch)
        seen = set(map(hash_of, keys_of(item.difference.old or b""))) if has_hunks else set()
        heading = b"Added since the last review, and lost again:" if has_hunks or not patch else b"Lost:"
        unseen = []
        for lost in item.lost:
            if lines := [line for line in lost.lines if hash_of(line.key) not in seen]:
                masked = masked_file(utf8_of(lost.copy or b""), self._secrets).split(b"\n")
                unseen += [PatchLine("removed", b"-" + masked[line.number - 1]) for line in lines]
                seen.update(hash_of(line.key) for line in lines)
        yield from [PatchLine("hunk", heading), *unseen] if unseen else []
        if (left := item.lost_hashes - seen) and not item.difference.obstacle:
            remark = f"No copy is kept of {counted(len(left), 'more lost line')}."
            yield PatchLine("remark", remark.encode())


def name_of(item: Unreviewed) -> str:
    return shown(item.agent.name if item.is_gone_agent else short_path(item.path, str(item.agent.workspace)))


def in_words(items: Sequence[Unreviewed]) -> str:
    """Such as "2 changed files and 1 gone agent"."""
    gone = sum(item.is_gone_agent for item in items)
    counts = ((len(items) - gone, "changed file"), (gone, "gone agent"))
    return " and ".join(counted(number, noun) for number, noun in counts if number)


def _others(item: Unreviewed) -> list[tuple[str, str]]:
    agents = (each.diagnosis.agent for each in item.sharers)
    return list(dict.fromkeys((each.id, each.label) for each in agents if each.key != item.agent.key))


def _counts(item: Unreviewed, patch: Sequence[PatchLine]) -> tuple[int, int]:
    """The lines added and removed. Where the texts cannot be compared, only the lost ones are known."""
    if item.is_gone_agent:
        baseline = item.sharers[0].diagnosis.options.baseline or Baseline({})
        copies = filter(None, (baseline.copy(each.sha256) for each in baseline.workspace_files()))
        return 0, sum(len(each.read().splitlines()) for each in copies)
    kinds = Counter(line.kind for line in patch)
    return (kinds["added"], kinds["removed"]) if kinds["hunk"] or not patch else (0, len(item.lost_hashes))


def _target_of(item: Unreviewed) -> str:
    """Name the file that an answer would write, if a link leads there."""
    target = (
        CureContext(item.sharers[0].diagnosis).target(item.path) if item.real_path != item.path else item.path
    )
    return (
        "" if str(target) == item.path else shown(f"-> {short_path(str(target), str(item.agent.workspace))}")
    )
