"""Compares QMD's index with the notes of its collections."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import text_of
from memory_doctor.hosts.openclaw.indexes import GRACE_SECONDS, Drift, is_gone, label_of
from memory_doctor.hosts.openclaw.qmd_collections import Collection
from memory_doctor.hosts.openclaw.qmd_file import QmdIndex
from memory_doctor.notes.tree import Note


def measure_drift(
    ctx: CheckContext, setup: AgentConfig, collections: list[Collection], index: QmdIndex, own_config: Any
) -> Checking[Drift]:
    """Compare each collection. One that QMD has rooted elsewhere is reported instead."""
    drift = Drift()
    for collection in collections:
        if root := _foreign_root(ctx, collection, index, own_config):
            message = "This default collection is rooted outside the current workspace."
            yield Problem(codes.QMD_COLLECTION_ELSEWHERE, message, root, subject=collection.name)
        else:
            documents = _documents_of(ctx, setup, collection, index)
            yield from _check_names(ctx, collection, documents, drift)
            _compare(ctx, collection, documents, drift)
    return drift


def _check_names(
    ctx: CheckContext, collection: Collection, documents: dict[str, str], drift: Drift
) -> Iterator[Problem]:
    """Report the notes that another's name keeps out of the index, and add them to `drift`."""
    for note, holder in displaced_notes(collection, documents):
        if note.path not in drift.displaced and ctx.clock.has_passed(
            note.stat.mtime_ns / 1e9 + GRACE_SECONDS
        ):
            drift.displaced.add(note.path)
            other = label_of(ctx, holder.path)
            message = f"This note's name collides with {other}, so QMD holds only one of them."
            yield Problem(codes.QMD_NAME_COLLISION, message, note.path)


def _foreign_root(ctx: CheckContext, collection: Collection, index: QmdIndex, own_config: Any) -> str | None:
    """The folder in which QMD has rooted a default collection, if it is not the one that it should be."""
    roots = (
        index.roots.get(collection.name),
        text_of(dig(own_config, "collections", collection.name, "path")),
    )
    for root in filter(None, roots) if collection.is_default else ():
        if not _is_root_of(ctx, root, collection):
            # An unmapped root is a fault too, and is named as the container spells it.
            return str(path) if ctx.disk.can_see(path := ctx.agent.paths.outside(root)) else root
    return None


def _is_root_of(ctx: CheckContext, root: str, collection: Collection) -> bool:
    return ctx.disk.real(ctx.agent.paths.outside(root)) == ctx.disk.real(collection.root)


def _documents_of(
    ctx: CheckContext, setup: AgentConfig, collection: Collection, index: QmdIndex
) -> dict[str, str]:
    """The collection's documents in the index. Only some releases add the agent's id to its name."""
    suffix = f"-{setup.agent.host_id}"
    spelled = re.sub(r"[^a-z0-9-]+", "-", collection.name.lower()).strip("-")
    names = [collection.name, spelled + suffix, spelled.removesuffix(suffix)]
    if not collection.is_default:
        others = {name: root for name, root in index.roots.items() if not name.startswith("memory-")}
        names += [name for name, root in others.items() if _is_root_of(ctx, root, collection)]
    return next((index.documents[name] for name in names if name in index.documents), {})


def _compare(ctx: CheckContext, collection: Collection, documents: dict[str, str], drift: Drift) -> None:
    """Add one collection's differences to `drift`.

    QMD before 2.6.3 stored paths as lower-case slugs, so a hash counts under any path.
    """
    hashes = set(documents.values())
    unmatched = {path: digest for path, digest in documents.items() if path not in collection.notes}
    unmatched_slugs = set(map(_slug, unmatched))
    for name, note in collection.notes.items():
        if note.facts is None or note.path in drift.displaced:
            continue
        digest = note.facts.text_sha256
        if documents[name] == digest if name in documents else digest in hashes:
            drift.current.append(note.path)
        else:
            drift.add_note(ctx, note, known=name in documents or _slug(name) in unmatched_slugs)
    if unmatched:
        slugs = set(map(_slug, collection.notes))
        present = {note.facts.text_sha256 for note in collection.notes.values() if note.facts}
        for path, digest in unmatched.items():
            if digest not in present and _slug(path) not in slugs and is_gone(ctx, collection.root / path):
                drift.add_deleted(ctx, collection.root / path)


def _slug(path: str) -> str:
    return re.sub(r"[\W_]+", "", path.lower())


def displaced_notes(collection: Collection, documents: dict[str, str]) -> Iterator[tuple[Note, Note]]:
    """Each note that the index lacks, with the note that holds its place there."""
    hashes = set(documents.values())
    read = {name: (note, note.facts.text_sha256) for name, note in collection.notes.items() if note.facts}
    if all(digest in hashes for _, digest in read.values()):
        return
    groups: dict[str, list[tuple[Note, str]]] = {}
    for name in sorted(read):
        groups.setdefault(_handle(name), []).append(read[name])
    rows = Counter(map(_handle, documents))
    for handle, group in groups.items():
        if rows[handle] == 1 and len(group) > 1:
            holder = next((note for note, digest in group if digest in hashes), group[0][0])
            yield from (
                (note, holder) for note, digest in group if note is not holder and digest not in hashes
            )


def _handle(path: str) -> str:
    """A path as QMD simplifies it: case is lost, and each run of spaces and punctuation becomes a dash."""
    parts = path.lower().removesuffix(".md").replace("___", "/").split("/")
    return "/".join(re.sub(r"(?:[^\w$]|_)+", "-", _spell_symbols(part)).strip("-") for part in parts)


def _spell_symbols(text: str) -> str:
    if text.isascii():
        return text
    return "".join(f"{ord(each):x}" if unicodedata.category(each) == "So" else each for each in text)
