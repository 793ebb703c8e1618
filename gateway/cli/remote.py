"""Connects to the gateway of `--url`, and learns how a command addresses it on its own machine."""

import os
import re
from functools import cache

from gateway.cli.output import launchers
from gateway.client import Client
from memory_doctor.errors import InvalidInput

TOKEN_VARIABLE = "MEMORY_DOCTOR_TOKEN"
# As `gateways.command_prefix` makes it. The user will paste it, so nothing else is taken from a gateway.
_PREFIX = re.compile(
    r"((?:~|~root|/root)/\.cache/memory-doctor/run-[0-9a-f]+|memory-doctor) --gateway ([0-9a-f]+)"
)


def connect(url: str) -> Client:
    if not os.environ.get(TOKEN_VARIABLE):
        raise InvalidInput(f"--url needs a token in {TOKEN_VARIABLE}. `memory-doctor token issue` makes one.")
    return Client(url, os.environ[TOKEN_VARIABLE])


@cache
def gateway_name(url: str) -> str | None:
    """The value of `--gateway` on that machine. None if a plain command has the gateway's agents there."""
    with connect(url) as client:
        found = _PREFIX.fullmatch(client.command_prefix())
    if found is None:
        return None
    launchers[found[2]] = found[1]
    return found[2]
