"""The append-only, hash-chained log of who changed what. It holds no memory text."""

from memory_doctor.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, {})
