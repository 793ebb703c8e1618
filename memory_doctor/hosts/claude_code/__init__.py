"""Claude Code: project memory, subagent memory, instruction files and hooks."""

from memory_doctor.core.host import Host, examine_of
from memory_doctor.hosts.claude_code import agents, bare, roster

HOST = Host(
    agents.KIND,
    recognises=bare.recognises,
    at_path=bare.at_path,
    examine=examine_of(__name__),
    discover=roster.discover,
    former_home=roster.former_home,
    starting_in=roster.starting_in,
    everywhere=roster.everywhere,
    looks_in=lambda environment: [agents.config_folder(environment)],
)
