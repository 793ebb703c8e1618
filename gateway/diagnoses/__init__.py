"""Shares and caches diagnoses, and gives each its agent's baseline."""
