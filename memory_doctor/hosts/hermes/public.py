"""What the cures may know of Hermes. They import nothing else from this package."""

from memory_doctor.core.source import Load
from memory_doctor.hosts.hermes.config import config_path
from memory_doctor.hosts.hermes.entries import DELIMITER, STORES, join_entries, split_entries
from memory_doctor.hosts.hermes.invisible import INVISIBLE

__all__ = [
    "DELIMITER",
    "INVISIBLE",
    "STORES",
    "config_path",
    "join_entries",
    "limit_setting",
    "prompt_length",
    "split_entries",
]


def prompt_length(data: bytes) -> int:
    """The length of an instruction file with these bytes, as Hermes reads it."""
    return len(data.decode("utf-8-sig").replace("\r\n", "\n").strip())


def limit_setting(load: Load) -> str:
    """The key in config.yaml that sets this file's limit."""
    is_store = any(store.limit_key == load.limit_name for store in STORES)
    return f"memory.{load.limit_name}" if is_store else "context_file_max_chars"
