"""Claude Code: project memory, subagent memory, instruction files and hooks."""

from memory_doctor.examine.host import Host, examine_of
from memory_doctor.hosts.claude_code import agents, bare

HOST = Host(
    agents.KIND,
    recognises=bare.recognises,
    at_path=bare.at_path,
    examine=examine_of(__name__),
    discover=agents.discover,
    looks_in=lambda environment: [agents.config_folder(environment)],
)
