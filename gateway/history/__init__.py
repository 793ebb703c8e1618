"""Takes snapshots, and lists, compares, prunes and forgets the versions that they record."""
