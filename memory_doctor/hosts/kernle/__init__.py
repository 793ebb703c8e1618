"""Kernle: every stack in one SQLite file is an agent. The `kernle` package is not needed to read it."""
