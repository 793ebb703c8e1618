"""What a change to a file removed, who made it, and whether it looks like an accident."""
