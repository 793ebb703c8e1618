"""Fased, a fork of OpenClaw whose checks and cures it shares."""
