"""What a state folder holds of its agents' files."""

import os

from gateway.history import review
from gateway.store.copies import Copies


def kept_texts(home):
    """By each file's name, the copy of each of its versions, oldest first. Removals are left out."""
    texts, copies = {}, Copies(home.state)
    with home.service().database.reading() as connection:
        for name, sha256 in connection.execute("SELECT name, sha256 FROM versions ORDER BY seq"):
            if sha256:
                texts.setdefault(os.fsdecode(name), []).append(copies.read(sha256))
    return texts


def state_bytes(home):
    return b"".join(path.read_bytes() for path in home.state.rglob("*") if path.is_file())


def keep_all(service, agent):
    """Keep every change of the agent's, and return what `reopen` takes to undo that."""
    diagnosis = service.diagnose(agent)
    hashes = {note.name: note.facts.sha256 for note in diagnosis.facts.versioned if note.facts}
    names = diagnosis.history.unreviewed if diagnosis.history else ()
    return review.keep(service, agent, {name: hashes.get(name) for name in names})
