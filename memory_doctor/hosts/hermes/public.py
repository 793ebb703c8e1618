"""What the cures may know of Hermes. They import nothing else from this package."""

from memory_doctor.hosts.hermes.entries import join_entries, split_entries
from memory_doctor.hosts.hermes.invisible import INVISIBLE

__all__ = ["INVISIBLE", "join_entries", "split_entries"]
