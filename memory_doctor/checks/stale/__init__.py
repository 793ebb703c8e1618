"""Files and scripts that a project's instructions name, and that the repository no longer has."""
