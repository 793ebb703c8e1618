"""Reads the recorded versions, for `log`, `diff` and `show`. Nothing here writes."""
