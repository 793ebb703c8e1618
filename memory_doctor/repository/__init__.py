"""`check`: judges a repository by its own files. No home folder or state is read."""
