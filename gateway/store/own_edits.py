"""The changes that the doctor is about to make to an agent's files, kept until a snapshot has seen them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# A file's name, and its hash before and after. None stands for no file.
OwnEdit = tuple[str, str | None, str | None]


def path_of(state_dir: Path, key: str) -> Path:
    return state_dir / "own-edits" / f"{key}.json"


def encode(edits: Iterable[OwnEdit]) -> bytes:
    return json.dumps(list(edits)).encode()


def read(state_dir: Path, key: str) -> frozenset[OwnEdit]:
    """Return the announced changes. Without a sound record there are none, so a loss is reported."""
    with suppress(OSError, ValueError, TypeError):
        return frozenset((n, old, new) for n, old, new in json.loads(path_of(state_dir, key).read_bytes()))
    return frozenset()
