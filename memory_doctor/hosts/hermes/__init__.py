"""Hermes Agent: a persona, one kind of project file, and two small stores that refuse saves once full."""

from memory_doctor.core.host import Host, examine_of
from memory_doctor.hosts.hermes import agents

HOST = Host(
    agents.KIND,
    recognises=agents.recognises,
    at_path=agents.at_path,
    examine=examine_of(__name__),
    discover=agents.discover,
    looks_in=lambda environment: [agents.root_of(environment)],
    starting_in=agents.starting_in,
    everywhere=agents.everywhere,
)
