"""Codex: the chain of AGENTS.md files, its memories, and the trust that its hooks need."""

from memory_doctor.core.host import Host, examine_of
from memory_doctor.hosts.codex import agents

HOST = Host(
    agents.KIND,
    recognises=agents.is_state_folder,
    at_path=agents.at_path,
    examine=examine_of(__name__),
    discover=agents.discover,
    looks_in=lambda environment: [agents.configured_folder(environment)],
    starting_in=agents.starting_in,
    everywhere=agents.everywhere,
)
