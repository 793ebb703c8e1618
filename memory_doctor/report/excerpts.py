"""Adds memory text to findings, for access levels above `structural`. Credentials are always masked."""

from functools import cache

from memory_doctor.checks.load import TRUNCATED
from memory_doctor.core.problem import Problem
from memory_doctor.files.disk import Disk
from memory_doctor.markdown.outline import Outline
from memory_doctor.models.validation import Finding, Validation
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import note_bytes
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.secrets.known import masked_text
from memory_doctor.terms import Access
from memory_doctor.text import printable

_MOST_CHARACTERS = {"content": 200, "full": 20_000}
_MOST_HEADINGS = 50


def with_text(diagnosis: Diagnosis, access: Access) -> Validation:
    """`content` adds a short excerpt to each finding, and `full` the whole entry around it."""
    validation = diagnosis.validation
    if access == "structural":
        return validation
    quoter = _Quoter(diagnosis, access)
    problems = {each.id: each.problem for each in diagnosis.identified}
    findings = [quoter.quote(finding, problems[finding.id]) for finding in validation.findings]
    return validation.model_copy(update={"findings": findings})


class _Quoter:
    def __init__(self, diagnosis: Diagnosis, access: Access) -> None:
        facts = diagnosis.facts
        self._access = access
        self._disk, self._keys = Disk(diagnosis.fence), known_secrets(diagnosis)
        # Only sources are quoted: never a config, and nothing through a link.
        self._notes = {note.path: note for note in facts.files if not note.linked}
        self._lost = {str(load.path): load.lost_lines for load in facts.loads}
        self._separator = facts.memory.entry_separator if facts.memory else ""
        self._lines = cache(lambda path: self._masked_text(path).split("\n"))
        self._heading_lines = cache(lambda path: set(Outline.unless_dense(self._lines(path)).headings))

    def quote(self, finding: Finding, problem: Problem) -> Finding:
        path = str(problem.path)
        if problem.quote:
            text = masked_text(problem.quote(problem.subject or ""), self._keys)
        else:
            text = self._passage(path, problem.line)
        lost = self._lost.get(path) if problem.code is TRUNCATED else None
        cut = self._headings(path, *lost) if lost else None
        return finding.model_copy(
            update={"excerpt": self._shortened(text) or None, "cut_headings": cut or None}
        )

    def _masked_text(self, path: str) -> str:
        try:
            text = readable_text(note_bytes(self._disk, self._notes[path]))
        except (KeyError, OSError):
            return ""
        return masked_text(text.replace("\r\n", "\n"), self._keys)

    def _passage(self, path: str, line: int | None) -> str:
        lines = self._lines(path)
        filled = (at for at in range((line or 1) - 1, len(lines)) if lines[at].strip(" \t-"))
        first = last = next(filled, None)
        if first is None or last is None:
            return ""
        if self._access == "full":
            headings = self._heading_lines(path)
            while first > 0 and first not in headings and not self._parts_entries(lines[first - 1]):
                first -= 1
            while last + 1 < len(lines) and last + 1 not in headings:
                if self._parts_entries(lines[last + 1]):
                    break
                last += 1
        return "\n".join(lines[first : last + 1])

    def _parts_entries(self, line: str) -> bool:
        return line.strip() in ("", self._separator)

    def _headings(self, path: str, first: int, last: int) -> list[str]:
        lines = self._lines(path)
        headings = [lines[at].strip() for at in sorted(self._heading_lines(path)) if first <= at + 1 <= last]
        more = [f"… and {len(headings) - _MOST_HEADINGS:,} more"] if len(headings) > _MOST_HEADINGS else []
        return [printable(text[: _MOST_CHARACTERS["content"]]) for text in headings[:_MOST_HEADINGS]] + more

    def _shortened(self, text: str) -> str:
        most = _MOST_CHARACTERS[self._access]
        text = text.strip()
        text = text if len(text) <= most else f"{text[: most - 1]}…"
        return "\n".join(map(printable, text.expandtabs(4).split("\n")))
