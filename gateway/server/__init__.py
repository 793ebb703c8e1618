"""The network side: HTTP, JSON-RPC, tokens, the timer, the webhook and the dashboard."""
