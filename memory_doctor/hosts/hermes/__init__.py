"""Hermes Agent: a persona, one kind of project file, and two small stores that refuse saves once full."""
