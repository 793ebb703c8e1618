"""The payloads that the Python API, the command line and the gateway share."""
