"""Replaces a credential, in all of an agent's files, by a marker that says what it was."""

from collections.abc import Sequence
from pathlib import Path

from memory_doctor.checks.content import SECRET, SECRET_SUSPECTED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.preconditions import editable
from memory_doctor.cures.rules import cure_for
from memory_doctor.notes.facts import Secret, readable_text
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.secrets.detect import find_credentials, identity, is_guessable
from memory_doctor.secrets.known import KnownSecrets, values_of
from memory_doctor.secrets.replace import without_secrets
from memory_doctor.text import counted, sampled

_ADVICE = (
    "Rotate the key: the model has read it, and git, backups and the host's search index may still hold it. "
    "It is erased from all that the doctor keeps, so an undo cannot bring it back."
)


def _replace_secrets(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    notes = ctx.diagnosis.facts.files
    secrets = [secret for problem in problems for secret in _secrets_of(problem, notes)]
    wanted = _wanted(ctx, frozenset(secret.identity for secret in secrets))
    changes, left = [], []
    for note in (note for note in notes if note.facts):
        data = _read(ctx, note)
        if (after := without_secrets(data, wanted)) == data:
            continue
        change = FileChange(Path(note.path), data, after)
        if obstacle := _obstacle(ctx, change):
            left.append((note, obstacle))
        else:
            changes.append(change)
    edited = {ctx.disk.real(change.path) for change in changes}
    remaining = " ".join(why for note, why in left if ctx.disk.real(note.path) not in edited)
    if not changes:
        raise NoCure(f"Rotate the key. {remaining}")
    kinds = sampled({secret.kind for secret in secrets})
    return Cure(
        "review",
        f"Memory is sent to the model, so a marker replaces the {kinds} in {counted(len(changes), 'file')}.",
        tuple(changes),
        afterwards=_ADVICE + (f" It stays where the doctor may not write. {remaining}" if remaining else ""),
        erases_secrets=True,
        is_partial=bool(remaining),
        secret_values=wanted,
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


def _wanted(ctx: CureContext, identities: frozenset[str]) -> KnownSecrets:
    values: dict[bytes, str] = {}
    for note in ctx.diagnosis.facts.files:
        if note.facts and note.facts.flaws and identities & {s.identity for s in note.facts.flaws.secrets}:
            text = readable_text(_read(ctx, note)).encode()
            found = (each for each in find_credentials(text) if identity(text, each) in identities)
            values |= values_of(text, found)
    return values


def _read(ctx: CureContext, note: Note) -> bytes:
    """A note's bytes, also through a link, so that the link can be named as a place of the secret."""
    try:
        return note_bytes(ctx.disk, note)
    except OSError as error:
        raise NoCure(f"{ctx.name(note.path)} can no longer be read. Run `fix` again.") from error


def _obstacle(ctx: CureContext, change: FileChange) -> str | None:
    """Why this file may not be changed, as a sentence. The key still leaves the others."""
    source = ctx.source(change.path)
    if source and source.regenerated:
        return f"The host writes {ctx.name(change.path)} anew from its own records. Remove it there."
    try:
        editable(ctx, Cure("review", "", (change,)))
    except NoCure as refusal:
        return str(refusal)
    return None


replace_secrets = cure_for(SECRET)(_replace_secrets)
replace_suspected = cure_for(SECRET_SUSPECTED)(_replace_secrets)
