"""The read-only tools that a model calls over MCP. Only `protocol` imports the SDK, which is slow to load."""
