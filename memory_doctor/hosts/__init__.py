"""The kinds of agent. A new host is one module and one line here."""

from memory_doctor.examine.host import Host
from memory_doctor.hosts import claude_code, codex, folder, hermes, kernle, openclaw, tyran

# In the order in which a bare folder is offered to them: the most distinctive layout first.
_HOSTS = [
    tyran.HOST,
    kernle.HOST,
    codex.HOST,
    hermes.HOST,
    openclaw.FASED_HOST,
    openclaw.HOST,
    claude_code.HOST,
    folder.HOST,
]

HOSTS: dict[str, Host] = {host.kind: host for host in _HOSTS}
