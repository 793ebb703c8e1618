"""The doctor's own hook in a host: its events, its registration, and whether it can fire."""
