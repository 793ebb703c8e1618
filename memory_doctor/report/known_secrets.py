"""Collects an agent's credentials, so that they can be masked where nothing shows what they are."""

from contextlib import suppress

from memory_doctor.files.disk import Disk
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import note_bytes
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.secrets.known import KnownSecrets, secrets_in


def known_secrets(diagnosis: Diagnosis) -> KnownSecrets:
    """The credentials in the agent's files, and those in their kept versions and undo records."""
    disk, secrets, baseline = Disk(diagnosis.fence), dict[bytes, str](), diagnosis.options.baseline
    # The facts keep only hashes, so the files that have any are read again.
    for note in diagnosis.facts.files:
        if note.facts and note.facts.flaws and note.facts.flaws.secrets:
            with suppress(OSError):
                secrets |= secrets_in(readable_text(note_bytes(disk, note)).encode())
    return secrets | dict(baseline.secrets if baseline else {})
