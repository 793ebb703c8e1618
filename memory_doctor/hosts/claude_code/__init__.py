"""Claude Code: project memory, subagent memory, instruction files and hooks."""

from memory_doctor.examine.examination import Examination
from memory_doctor.examine.host import Host
from memory_doctor.hosts.claude_code import agents, bare


def _examine(exam: Examination) -> None:
    from memory_doctor.hosts.claude_code.examine import examine

    examine(exam)


HOST = Host(
    agents.KIND,
    recognises=bare.recognises,
    at_path=bare.at_path,
    examine=_examine,
    discover=agents.discover,
    looks_in=lambda environment: [agents.config_folder(environment)],
)
