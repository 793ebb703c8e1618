"""Finds Cursor's agents: the user's, and that of the project in the working directory."""

from memory_doctor.discovery.coding_hosts import CodingHost

# The folders that hold a `skills`, in a project and in the home folder. Of namesakes, the first wins.
SKILL_HOMES = (".cursor", ".claude", ".codex", ".grok", ".agents")
# Of identical copies, the first is kept.
SHARED_FILES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md")

HOST = CodingHost(
    "cursor",
    "Cursor",
    lambda environment: environment.home / ".cursor",
    own_names=(".cursor", ".cursorrules"),
    other_names=(*SHARED_FILES, ".agents"),
    private_names=("chats", "projects", "ai-tracking", "cli-config.json", "mcp.json"),
    elsewhere=lambda environment: (environment.home / name / "skills" for name in SKILL_HOMES[1:]),
    complete=lambda agent, environment, disk: agent.also_reading(
        agent.chain[0].parents, (*SHARED_FILES, ".cursor/rules")
    ),
).host()
