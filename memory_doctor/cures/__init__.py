"""Planned edits. A cure is a pure function from an agent's files to their new bytes, and writes nothing."""
