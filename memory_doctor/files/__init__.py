"""Safe reading of the file system: folders, config files, SQLite and git's own files."""
