"""The payloads that the Python API, the command line and the gateway share."""

from memory_doctor.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, {})
