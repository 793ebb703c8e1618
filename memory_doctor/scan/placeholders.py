"""Recognises files that a sync tool has moved to the cloud."""

import errno

# What macOS answers a program that may not download a placeholder's contents.
PLACEHOLDER_ERRNO = errno.EDEADLK


def evicted_note(name: str) -> str | None:
    """The note that an iCloud stub stands for: `.a.md.icloud` is left in the place of `a.md`."""
    is_stub = name.startswith(".") and name.lower().endswith(".md.icloud")
    return name[1 : -len(".icloud")] if is_stub else None


def stub_of(name: str) -> str:
    return f".{name}.icloud"
