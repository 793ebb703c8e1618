"""Publishes an agent's wiki in the state folder. `current` is a link, so one rename swaps all of it."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Callable, Collection, Container
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from memory_doctor import Agent, Diagnosis
from memory_doctor.errors import Busy, StateError
from memory_doctor.files import posix
from memory_doctor.models.base import Payload
from memory_doctor.wiki.site import INDEX_PAGE, Site, sources_fingerprint, wiki_sources
from repair_executor import documents, durable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor, Refusal

_ACTION = "wiki.rebuild"
_CURRENT = "current"
_MANIFEST = "manifest.json"


class WikiStatus(Payload):
    """Paths are relative to the doctor's state folder. `unreadable` names the notes that were left out."""

    agent_id: str
    built: bool
    stale: bool
    sources: int
    pages: int
    output_dir: str
    index_path: str
    last_built_at_ms: int | None = None
    unreadable: list[str] | None = None


class Manifest(documents.Record):
    version: int = 2
    fingerprint: str
    built_at_ms: int
    pages: int
    unreadable: list[str]
    # The hash of every exported note's real path, since a file's name can hold a key. Format 1 has the paths.
    notes: list[str]

    def holds_any(self, real_paths: Collection[str]) -> bool:
        return not set(self.notes).isdisjoint(real_paths if self.version == 1 else map(_hashed, real_paths))


def wiki_status(diagnosis: Diagnosis, state_dir: Path) -> WikiStatus:
    current = _folder(state_dir, diagnosis.agent) / _CURRENT
    manifest = _manifest(current)
    sources = wiki_sources(diagnosis)
    return WikiStatus(
        agent_id=diagnosis.agent.id,
        built=manifest is not None,
        stale=manifest is not None and manifest.fingerprint != sources_fingerprint(sources),
        sources=len(sources),
        pages=manifest.pages if manifest else 0,
        output_dir=str(current.relative_to(state_dir)),
        index_path=str((current / INDEX_PAGE).relative_to(state_dir)),
        last_built_at_ms=manifest.built_at_ms if manifest else None,
        unreadable=manifest.unreadable or None if manifest else None,
    )


def rebuild_wiki(
    agent: Agent, diagnose: Callable[[], Diagnosis], state_dir: Path, actor: Actor
) -> WikiStatus:
    folder, log = _folder(state_dir, agent), AuditLog(state_dir)
    has_begun = False
    try:
        with _locked(folder):
            _manifest(folder / _CURRENT)  # a newer format is refused, untouched
            diagnosis = diagnose()
            log.append(actor, _ACTION, INTENT, agent_id=agent.id)
            has_begun = True
            _publish(folder, Site(diagnosis))
            log.append(actor, _ACTION, "success", agent_id=agent.id)
            return wiki_status(diagnosis, state_dir)
    except (StateError, Busy) as error:
        with suppress(StateError, Busy):
            if has_begun:
                log.append(actor, _ACTION, "failure", agent_id=agent.id, reason=error.reason)
            else:
                log.append_refusal(actor, Refusal(_ACTION, error.reason, agent.id, outcome="failure"))
        raise


def erase_exports(state_dir: Path, notes: Collection[str], agent_keys: Container[str] = ()) -> int:
    """Remove and count these agents' exports, and those with one of these notes.

    An export goes whole, since other pages repeat a note's title.
    """
    erased = 0
    for folder in sorted((state_dir / "wiki").glob("*/")):
        with _locked(folder), durable.state_errors(folder, "remove"):
            manifest = _manifest(folder / _CURRENT)
            if manifest is None or folder.name in agent_keys or manifest.holds_any(notes):
                erased += manifest is not None
                shutil.rmtree(folder)
            else:
                _sweep(folder)
    return erased


def _hashed(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()


def _folder(state_dir: Path, agent: Agent) -> Path:
    return state_dir / "wiki" / agent.key


def _locked(folder: Path) -> AbstractContextManager[None]:
    return durable.locked(folder.parent.parent / "locks" / f"wiki-{folder.name}.lock", "Another rebuild")


def _manifest(build: Path) -> Manifest | None:
    try:
        return documents.read_record(build / _MANIFEST, Manifest)
    except StateError as error:
        if error.reason != "state_damaged":
            raise
        return None


def _publish(folder: Path, site: Site) -> None:
    build = durable.make_folder(folder / f"build-{secrets.token_hex(6)}")
    try:
        with durable.state_errors(folder):
            pages = _write_pages(build, site)
            manifest = Manifest(
                fingerprint=site.fingerprint,
                built_at_ms=time.time_ns() // 1_000_000,
                pages=pages,
                unreadable=site.unreadable,
                notes=list(map(_hashed, site.real_paths)),
            )
            documents.write_record(build / _MANIFEST, manifest)
            link = folder / f"link-{build.name}"
            posix.make_link(link, build.name)
            link.replace(folder / _CURRENT)
            durable.flush_folder(folder)
    finally:
        _sweep(folder)


def _write_pages(build: Path, site: Site) -> int:
    paths = []
    for name, text in site.pages():
        path = build / name
        durable.make_folder(path.parent)
        with open(path, "xb", opener=posix.open_private) as page:
            page.write(text.encode())
        paths.append(path)
    # Flushed afterwards, so that the disk can take many pages at once.
    for path in paths:
        with path.open("rb") as written:
            posix.flush(written.fileno())
    for parent in {path.parent for path in paths}:
        durable.flush_folder(parent)
    return len(paths)


def _sweep(folder: Path) -> None:
    """Remove the previous export, and whatever a crash left."""
    current = (folder / _CURRENT).resolve().name
    for path in folder.iterdir():
        if path.name.startswith("link-"):
            path.unlink()
        elif path.name not in (_CURRENT, current):
            shutil.rmtree(path, ignore_errors=True)
