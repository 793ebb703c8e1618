"""Says which value holds where several config files apply."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.files.parsers import dig


class Layer(NamedTuple):
    """One config file. A file that does not exist has no values."""

    path: Path
    values: dict[str, Any]


def last_set(layers: Sequence[Layer], key: str, default: Any = None) -> Any:
    """The value of a dotted key in the last file that sets it."""
    values = (dig(layer.values, *key.split(".")) for layer in reversed(layers))
    return next((value for value in values if value is not None), default)
