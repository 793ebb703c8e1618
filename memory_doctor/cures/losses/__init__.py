"""Cures for lost text: lines and files go back to their places, and what was written since stays."""
