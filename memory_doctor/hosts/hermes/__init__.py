"""Hermes Agent: a persona, one kind of project file, and two small files that refuse saves once full."""
