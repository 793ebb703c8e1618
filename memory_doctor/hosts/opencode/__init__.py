"""OpenCode: AGENTS.md with its fallbacks, the files that its config names, and its skills."""
