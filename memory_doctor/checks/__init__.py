"""The checks that hosts share, each beside its finding codes."""
