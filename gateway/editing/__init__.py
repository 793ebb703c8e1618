"""Writes cures and restores. It lies outside `Service`, and only the command line may call it."""
