"""How many characters of an instruction file Hermes keeps, which depends on the model's context window."""

import math
from contextlib import suppress
from typing import NamedTuple

from memory_doctor.core.context import CheckContext
from memory_doctor.files.parsers import Malformed, dig, parse_yaml, read_document
from memory_doctor.hosts.hermes.config import Config, config_path, whole_number

SMALLEST_LIMIT, _LARGEST_LIMIT = 20_000, 500_000
_CHARACTERS_PER_TOKEN, _SHARE_OF_WINDOW = 4, 0.06
_HEAD, _TAIL = 0.7, 0.2
# Far past the window that earns the largest limit.
_LARGEST_WINDOW = 10**9


class Budget(NamedTuple):
    limit: int
    name: str
    # False where no file gives the window. The limit is then the largest that any model gets.
    known: bool = True

    def lost(self, size: int) -> range:
        """The offsets that are cut out of the middle of a text of this size."""
        return (
            range(int(self.limit * _HEAD), size - int(self.limit * _TAIL)) if size > self.limit else range(0)
        )


def budget_of(ctx: CheckContext, config: Config | None) -> Budget:
    fixed = dig(config, "context_file_max_chars")
    if isinstance(fixed, int | float) and 0 < fixed < math.inf:
        return Budget(int(fixed), "context_file_max_chars")
    window = whole_number(dig(config, "model", "context_length")) or _remembered_window(ctx, config)
    if not window or not 0 < window < _LARGEST_WINDOW:
        return Budget(_LARGEST_LIMIT, "the most that any model gets", known=False)
    limit = max(SMALLEST_LIMIT, min(int(window * _CHARACTERS_PER_TOKEN * _SHARE_OF_WINDOW), _LARGEST_LIMIT))
    return Budget(limit, f"for a context window of {window:,} tokens")


def window_needed(size: int) -> int:
    """The smallest context window, in tokens, with which a text of this size loads whole."""
    return math.ceil(size / (_CHARACTERS_PER_TOKEN * _SHARE_OF_WINDOW))


def _remembered_window(ctx: CheckContext, config: Config | None) -> int | None:
    """The window that Hermes has noted for the configured model at its address."""
    model, address = dig(config, "model", "default"), dig(config, "model", "base_url")
    if isinstance(model, str) and isinstance(address, str):
        with suppress(Malformed, OSError):
            path = config_path(ctx).with_name("context_length_cache.yaml")
            noted = read_document(ctx.disk, path, parse_yaml)
            return whole_number(dig(noted, "context_lengths", f"{model}@{address.rstrip('/')}"))
    return None
