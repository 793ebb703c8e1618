"""Keeps watch while the gateway runs: the timer, the webhook, and the readings for /metrics."""
