"""The HTTP side: the FastAPI app, its limits, the metrics and the server."""
