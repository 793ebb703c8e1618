"""What a state folder holds of its agents' files."""

import os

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
