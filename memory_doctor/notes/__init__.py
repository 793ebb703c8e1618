"""Finds an agent's notes, and learns what each one holds."""
