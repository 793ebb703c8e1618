"""Kernle: every stack in one SQLite file is an agent. The `kernle` package is not needed to read it."""

from memory_doctor.core.host import Host, examine_of
from memory_doctor.hosts.kernle import agents

HOST = Host(
    agents.KIND,
    recognises=lambda folder, disk: disk.look(folder / agents.DATABASE).exists,
    at_path=agents.at_path,
    examine=examine_of(__name__),
    discover=agents.discover,
    looks_in=lambda environment: [agents.data_folder(environment)],
)
