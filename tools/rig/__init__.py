"""Starts a real host against a mock of its model's API, to see which text it really sends."""
