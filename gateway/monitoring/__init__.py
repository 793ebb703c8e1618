"""Findings over time: the timer's passes, verdicts, sessions and the operator's live checks."""
