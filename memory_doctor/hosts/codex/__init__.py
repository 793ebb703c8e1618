"""Codex: the chain of AGENTS.md files, its memories, and the trust that its hooks need."""
