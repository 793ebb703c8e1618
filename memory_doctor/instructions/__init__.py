"""Loads instruction files as a host does, by the rules that the host declares."""
