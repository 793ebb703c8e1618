"""The pages of one agent's wiki: an index, a timeline, and a page per note."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby

from memory_doctor.files.disk import Disk
from memory_doctor.markdown.outline import title_of
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.links import is_local, spellings
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.proposals.repairs import digest
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.secrets.known import KnownSecrets, masked_text
from memory_doctor.text import counted, markdown_text, printable
from memory_doctor.wiki.body import rewrite

INDEX_PAGE = "index.md"
TIMELINE_PAGE = "timeline.md"
_NOTES_FOLDER = "notes"
_LONGEST_SLUG_BYTES = 60
_LONGEST_TITLE = 120
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def wiki_sources(diagnosis: Diagnosis) -> list[Note]:
    """The notes that get a page: those with text that are not reached through a link."""
    memory = diagnosis.memory
    return [note for note in memory.tree.notes if note.is_filled and not note.linked] if memory else []


def sources_fingerprint(sources: Sequence[Note]) -> str:
    return digest([(note.name, note.facts.sha256 if note.facts else None) for note in sources])


@dataclass
class _Page:
    note: Note
    file: str
    title: str
    body: str

    @property
    def label(self) -> str:
        return markdown_text(mask_secrets(self.note.name))

    def row(self, folder: str = f"{_NOTES_FOLDER}/") -> str:
        return f"- [{markdown_text(self.title)}]({folder}{self.file}) · {self.label}"


class Site:
    def __init__(self, diagnosis: Diagnosis) -> None:
        sources, memory = wiki_sources(diagnosis), diagnosis.memory
        self._agent = diagnosis.agent
        self.fingerprint = sources_fingerprint(sources)
        disk, secrets = Disk(diagnosis.fence), known_secrets(diagnosis)
        self._pages = {note.name: page for note in sources if (page := _read_page(disk, note, secrets))}
        self._by_key = memory.by_link_key if memory else {}
        folders = [folder for folder, _ in memory.tree.unreadable_folders] if memory else []
        left_out = [note.name for note in sources if note.name not in self._pages]
        left_out += [os.path.relpath(folder, self._agent.workspace) + "/" for folder in folders]
        self.unreadable = [printable(mask_secrets(name)) for name in left_out]
        self.real_paths = [os.path.join(self._agent.real_workspace, name) for name in self._pages]

    def pages(self) -> Iterator[tuple[str, str]]:
        """Each page's path in the export, and its text."""
        backlinks: dict[str, list[_Page]] = {}
        for page in self._pages.values():
            page.body, linked = rewrite(page.body, partial(self._resolve, page.note))
            for file in linked - {page.file}:
                backlinks.setdefault(file, []).append(page)
        yield INDEX_PAGE, self._index()
        yield TIMELINE_PAGE, self._timeline()
        for page in self._pages.values():
            yield f"{_NOTES_FOLDER}/{page.file}", _note_page(page, backlinks.get(page.file, []))

    def _resolve(self, source: Note, target: str, is_wikilink: bool) -> str | None:
        if is_wikilink:
            note = self._by_key.get(link_key(target))
            return self._pages[note.name].file if note and note.name in self._pages else None
        bases = (os.path.dirname(source.name), "", "memory") if is_local(target) else ()
        own = f"{self._agent.workspace}/"
        names = (
            os.path.normpath(os.path.join(b, s.removeprefix(own))) for b in bases for s in spellings(target)
        )
        return next((self._pages[name].file for name in names if name in self._pages), None)

    def _index(self) -> str:
        lines = [f"# Memory of {markdown_text(mask_secrets(self._agent.id))}", ""]
        lines += [f"{counted(len(self._pages), 'note')} · [Timeline]({TIMELINE_PAGE})"]
        ordered = sorted(self._pages.values(), key=lambda page: os.path.split(page.note.name))
        for folder, pages in groupby(ordered, key=lambda page: os.path.dirname(page.note.name)):
            heading = markdown_text(mask_secrets(folder)) or "Top level"
            lines += ["", f"## {heading}", "", *(page.row() for page in pages)]
        if self.unreadable:
            lines += [
                "",
                "## Could not be read",
                "",
                *(f"- {markdown_text(name)}" for name in self.unreadable),
            ]
        return "\n".join(lines) + "\n"

    def _timeline(self) -> str:
        dated = [(day, page) for page in self._pages.values() if (day := _date_of(page.note.name))]
        dated.sort(key=lambda each: (each[0], each[1].note.name), reverse=True)
        lines = ["# Timeline", "", f"{counted(len(dated), 'dated note')} · [Index]({INDEX_PAGE})"]
        for day, pages in groupby(dated, key=lambda each: each[0]):
            lines += ["", f"## {day}", "", *(page.row() for _, page in pages)]
        return "\n".join(lines) + "\n"


def _read_page(disk: Disk, note: Note, secrets: KnownSecrets) -> _Page | None:
    try:
        text = readable_text(note_bytes(disk, note))
    except OSError:
        return None
    text = masked_text(text.replace("\r\n", "\n"), secrets)
    stem = mask_secrets(os.path.basename(note.name)[:-3])
    header = note.facts.references.front_matter if note.facts else None
    title = title_of(text) or masked_text(header.name if header else "", secrets) or stem
    return _Page(note, _file_name(stem, note.name), title[:_LONGEST_TITLE], text)


def _file_name(stem: str, name: str) -> str:
    """The hash keeps apart names that differ only in case, folder, accents or punctuation."""
    slug = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", stem).lower())
    slug = slug.encode()[:_LONGEST_SLUG_BYTES].decode(errors="ignore").strip("-")
    return f"{slug or 'note'}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}.md"


def _date_of(name: str) -> date | None:
    for text in reversed(_DATE.findall(name)):
        with suppress(ValueError):
            return date.fromisoformat(text)
    return None


def _note_page(page: _Page, backlinks: list[_Page]) -> str:
    """Backlinks come first, where a code fence that the note never closes cannot swallow them."""
    lines = [f"[Index](../{INDEX_PAGE}) · [Timeline](../{TIMELINE_PAGE}) · {page.label}", ""]
    if backlinks:
        lines += ["Backlinks:", "", *(source.row("") for source in backlinks), ""]
    return "\n".join([*lines, "---", "", page.body.rstrip("\n"), ""])
