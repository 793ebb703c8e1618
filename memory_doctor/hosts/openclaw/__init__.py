"""OpenClaw, and Fased, which descends from it."""
