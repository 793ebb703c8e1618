"""Turns a finished examination into payloads: findings, the inventory and excerpts."""
