"""Finds the agents of Fased."""

from dataclasses import replace

from memory_doctor.hosts.openclaw.public import FASED, host_for

HOST = replace(host_for(FASED, "Fased"), fork_of="openclaw")
