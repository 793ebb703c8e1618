"""Takes the keys that a cure removed from an agent's files out of the state folder too."""

import os
from collections.abc import Iterator
from pathlib import Path

from gateway.history.forget import forget_keys
from gateway.installation import Installation
from gateway.store import erasure
from gateway.store.copies import Copies
from memory_doctor import Agent
from memory_doctor.changes.lines import utf8_of
from memory_doctor.core.baseline import path_named
from memory_doctor.cures.cure import Cure
from memory_doctor.secrets.detect import mask_bytes
from repair_executor.audit.records import Actor
from repair_executor.wiki import erase_exports


def erase_cured_secrets(installation: Installation, agent: Agent, cure: Cure) -> None:
    """Erase them from the versions of every file of the agent that ever held them. The undo record stays.

    Exports and excerpts are masked already, so only those go in which a key stood bare, and was not known.
    """
    holders, unmasked = {change.path for change in cure.changes}, set()
    for path, data in _texts(installation, agent, cure):
        text = utf8_of(data)
        if held := [value for value in cure.secret_values if value in text]:
            holders.add(path)
            if any(map(mask_bytes(text).__contains__, held)):
                unmasked |= {str(path), os.path.realpath(path)}
    for path in sorted(holders):
        forget_keys(installation, path, Actor.local(), cure.secret_values)
    if unmasked:
        for name in unmasked:
            erase_exports(installation.state_dir, name)
        with installation.database.writing() as connection:
            erasure.erase_excerpts(connection, unmasked)


def _texts(installation: Installation, agent: Agent, cure: Cure) -> Iterator[tuple[Path, bytes]]:
    """What the changed files held, and every kept version of the agent's files."""
    yield from ((change.path, change.before or b"") for change in cure.changes)
    with installation.database.writing() as connection:
        versions = erasure.versions_of_agent(connection, agent.key)
    copies = Copies(installation.state_dir)
    for name, sha256 in versions:
        yield path_named(agent.workspace, name), copies.read(sha256) or b""
