"""Finds the agents, and tells which one a user means."""
