"""Gemini CLI: the chain of GEMINI.md files, and a private memory for each folder that it starts in."""
