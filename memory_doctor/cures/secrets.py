"""Replaces a credential, in all of an agent's files, by a marker that says what it was."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.content import SECRET, SECRET_SUSPECTED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.rules import cure_for
from memory_doctor.markdown.parse import is_markdown
from memory_doctor.notes.facts import Secret, readable_text
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.offsets import spliced
from memory_doctor.secrets.detect import Credential, find_credentials, identity, is_guessable, marker_for
from memory_doctor.secrets.known import places_of, values_of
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


def _replace_secrets(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    notes = ctx.diagnosis.facts.files
    secrets = [secret for problem in problems for secret in _secrets_of(problem, notes)]
    wanted = _wanted(ctx, frozenset(secret.identity for secret in secrets))
    changes, left = [], []
    for note in (note for note in notes if note.facts):
        data = _read(ctx, note)
        if not _places(readable_text(data).encode(), wanted):
            continue
        after = _replaced(data, wanted)
        if obstacle := _obstacle(ctx, note, after, wanted):
            left.append((note, obstacle))
        else:
            changes.append(FileChange(Path(note.path), data, after))
    edited = {ctx.disk.real(change.path) for change in changes}
    remaining = "; ".join(
        f"{ctx.name(note.path)}, which {why}" for note, why in left if ctx.disk.real(note.path) not in edited
    )
    if not changes:
        raise NoCure(f"Rotate the key, and take it by hand out of {remaining}.")
    kinds = sampled({secret.kind for secret in secrets})
    return Cure(
        "review",
        f"Memory is sent to the model, so a marker replaces the {kinds} in {counted(len(changes), 'file')}.",
        tuple(changes),
        afterwards=_ADVICE + (f" Take it by hand out of {remaining}." if remaining else ""),
        erases_secrets=True,
        is_partial=bool(remaining),
        secret_values=wanted.values,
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


def _wanted(ctx: CureContext, identities: frozenset[str]) -> _Wanted:
    values: dict[bytes, str] = {}
    for note in ctx.diagnosis.facts.files:
        if note.facts and note.facts.flaws and identities & {s.identity for s in note.facts.flaws.secrets}:
            text = readable_text(_read(ctx, note)).encode()
            values |= values_of(text, _recognised(text, identities))
    return _Wanted(identities, values)


def _read(ctx: CureContext, note: Note) -> bytes:
    """A note's bytes, also through a link, so that the link can be named as a place of the secret."""
    try:
        return note_bytes(ctx.disk, note)
    except OSError as error:
        raise NoCure(f"{ctx.name(note.path)} can no longer be read. Run `fix` again.") from error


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
    """The file without the secrets, in the encoding that it has. Damaged UTF-16 is left as it is."""
    codec = utf_16_codec(data)
    try:
        text = data.decode(codec).encode() if codec else data
    except UnicodeDecodeError:
        return data
    text = spliced(text, ((each.start, each.end, marker_for(each.kind)) for each in _places(text, wanted)))
    return text.decode().encode(codec) if codec else text


def _obstacle(ctx: CureContext, note: Note, after: bytes, wanted: _Wanted) -> str | None:
    source = ctx.source(note.path)
    if note.linked and ctx.target(note.path) == Path(note.path):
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


replace_secrets = cure_for(SECRET)(_replace_secrets)
replace_suspected = cure_for(SECRET_SUSPECTED)(_replace_secrets)
