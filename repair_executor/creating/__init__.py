"""Repairs that create a file or a directory, and their undoing. Nothing here changes an existing file."""
