"""Cures for faults in what a file holds: its encoding, repeats, keys, junk and invisible characters."""
