"""Creates one file or directory, and takes creations back, for repairs and edits alike."""
