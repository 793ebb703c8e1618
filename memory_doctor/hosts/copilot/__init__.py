"""GitHub Copilot CLI: its own instruction files and those of other hosts, scoped rules, and skills."""
