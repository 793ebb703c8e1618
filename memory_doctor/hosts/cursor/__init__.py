"""Cursor: its rules, the instruction files that it shares with other hosts, and its skills."""
