"""Claude Code: project memory, subagent memory, instruction files and hooks."""
