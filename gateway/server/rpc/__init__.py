"""JSON-RPC 2.0: the envelope, the errors, and the one table of methods."""
