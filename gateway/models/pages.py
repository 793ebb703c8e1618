"""Which part of a list is wanted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Window:
    """At most `limit` items, newest first. `before` is the cursor that the previous page gave."""

    limit: int = 50
    before: int | None = None

    @classmethod
    def after(cls, cursor: str | None, limit: int) -> "Window":
        return cls(limit, None if cursor is None else int(cursor))
