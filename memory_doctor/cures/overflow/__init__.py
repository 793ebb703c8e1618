"""Cures for a file that is over its host's limit: they move whole parts of it to an archive note."""
