"""Replaces a credential, in all of an agent's files, by a marker that says what it was."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.content import SECRET, SECRET_SUSPECTED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.change import Cure, FileChange, NoCure
from memory_doctor.cures.patient import Patient
from memory_doctor.cures.registry import cure_for
from memory_doctor.scan.key_places import places_of, values_of
from memory_doctor.scan.markdown import is_markdown
from memory_doctor.scan.note_facts import Secret, readable_text
from memory_doctor.scan.notes import Note, note_bytes
from memory_doctor.scan.secrets import Credential, find_credentials, identity, is_guessable, marker_for
from memory_doctor.scan.splicing import spliced
from memory_doctor.text import counted, sampled, utf_16_codec

_FOOTER = re.compile(rb"(?:\s|\\[nr])*-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
_BREAK = rb"(?:[\s>\"',]|\\[nr])"
# The long lines of a private key, and a last short one that is no word.
_KEY_LINES = re.compile(
    rb"[A-Za-z0-9+/=]{40,}+(?:%b++[A-Za-z0-9+/=]{40,}+)*+" % _BREAK
    + rb"(?:%b++(?![A-Z]?[a-z]+\s*$)[A-Za-z0-9+/=]++(?=[ \t\r]*$))?" % _BREAK,
    re.MULTILINE,
)
_ADVICE = (
    "Rotate the key: the model has read it, and git, backups and the host's search index may still hold it. "
    "The undo record holds it until you run `memory-doctor forget PATH --yes` for each changed file."
)


class _Wanted(NamedTuple):
    identities: frozenset[str]
    values: Mapping[bytes, str]


@cure_for(SECRET)
@cure_for(SECRET_SUSPECTED, only_named=True)
def replace_keys(patient: Patient, problems: Sequence[Problem]) -> Cure:
    notes = patient.diagnosis.facts.files
    secrets = [secret for problem in problems for secret in _secrets_of(problem, notes)]
    wanted = _wanted(patient, frozenset(secret.identity for secret in secrets))
    changes, left = [], []
    for note in (note for note in notes if note.facts):
        data = _read(patient, note)
        if not _places(readable_text(data).encode(), wanted):
            continue
        after = _replaced(data, wanted)
        if obstacle := _obstacle(patient, note, after, wanted):
            left.append((note, obstacle))
        else:
            changes.append(FileChange(Path(note.path), data, after))
    edited = {patient.disk.real(change.path) for change in changes}
    remaining = "; ".join(
        f"{patient.name(note.path)}, which {why}"
        for note, why in left
        if patient.disk.real(note.path) not in edited
    )
    if not changes:
        raise NoCure(f"Rotate the key, and take it by hand out of {remaining}.")
    kinds = sampled({secret.kind for secret in secrets})
    return Cure(
        "review",
        f"Memory is sent to the model, so a marker replaces the {kinds} in {counted(len(changes), 'file')}.",
        tuple(changes),
        afterwards=_ADVICE + (f" Take it by hand out of {remaining}." if remaining else ""),
        erases_keys=True,
        is_partial=bool(remaining),
        key_values=wanted.values,
    )


def _secrets_of(problem: Problem, notes: Sequence[Note]) -> list[Secret]:
    """What a finding is about. A password is told by its line, since no hash of it may be in a problem."""
    flaws = (note.facts.flaws for note in notes if note.path == problem.path and note.facts)
    return [
        secret
        for each in flaws
        for secret in (each.secrets if each else ())
        if secret.line == problem.line
        and problem.key == (secret.kind if is_guessable(secret.kind) else secret.identity)
    ]


def _wanted(patient: Patient, identities: frozenset[str]) -> _Wanted:
    values: dict[bytes, str] = {}
    for note in patient.diagnosis.facts.files:
        if note.facts and note.facts.flaws and identities & {s.identity for s in note.facts.flaws.secrets}:
            text = readable_text(_read(patient, note)).encode()
            values |= values_of(text, _recognised(text, identities))
    return _Wanted(identities, values)


def _read(patient: Patient, note: Note) -> bytes:
    """A note's bytes, also through a link, so that the link can be named as a place of the key."""
    try:
        return note_bytes(patient.disk, note)
    except OSError as error:
        raise NoCure(f"{patient.name(note.path)} can no longer be read. Run `fix` again.") from error


def _recognised(text: bytes, identities: frozenset[str]) -> list[Credential]:
    return [each for each in find_credentials(text) if identity(text, each) in identities]


def _places(text: bytes, wanted: _Wanted) -> list[Credential]:
    found = _recognised(text, wanted.identities)
    return places_of(text, (_whole_key(text, each) for each in found), wanted.values)


def _whole_key(text: bytes, credential: Credential) -> Credential:
    """A private key with its END line. Without one, masking runs on into the next words, which must stay."""
    if credential.kind != "private key":
        return credential
    last = _FOOTER.match(text, credential.end) or _KEY_LINES.search(text, credential.start)
    return credential._replace(end=last.end()) if last else credential


def _replaced(data: bytes, wanted: _Wanted) -> bytes:
    """The file without the keys, in the encoding that it has. Damaged UTF-16 is left as it is."""
    codec = utf_16_codec(data)
    try:
        text = data.decode(codec).encode() if codec else data
    except UnicodeDecodeError:
        return data
    text = spliced(text, ((each.start, each.end, marker_for(each.kind)) for each in _places(text, wanted)))
    return text.decode().encode(codec) if codec else text


def _obstacle(patient: Patient, note: Note, after: bytes, wanted: _Wanted) -> str | None:
    source = patient.source(note.path)
    if note.linked:
        return "is reached through a symbolic link"
    if not is_markdown(note.path):
        return "is not Markdown"
    if note.stat.links > 1:
        return "is a hard link"
    if source and source.regenerated:
        return "the host writes anew from its own records"
    if _places(readable_text(after).encode(), wanted):
        return "is in an encoding that the doctor cannot write"
    return None
