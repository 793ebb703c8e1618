"""Answers "why did it forget this?". It reveals memory text, so no RPC method may offer it."""
