"""What a shell offers for the values of flags and arguments."""

import re
from collections.abc import Iterable
from contextlib import suppress

from memory_doctor.errors import DoctorError

# Others choose the names of folders, and a shell would put any other name on the command line unquoted.
_PLAIN = r"\w[\w.:@+-]*"


def agent_names(incomplete: str) -> list[str]:
    from gateway.service import Service

    with suppress(DoctorError, OSError):
        agents = Service().agents()
        return _offered((name for agent in agents for name in (agent.name, agent.id) if name), incomplete)
    return []


def kinds(incomplete: str) -> list[str]:
    from memory_doctor.core.host import all_hosts

    return _offered((host.kind for host in all_hosts()), incomplete)


def codes(incomplete: str) -> list[str]:
    from memory_doctor.catalog import all_codes

    return _offered((code.name for code in all_codes()), incomplete)


def _offered(words: Iterable[str], start: str) -> list[str]:
    return sorted({word for word in words if word.startswith(start) and re.fullmatch(_PLAIN, word)})
