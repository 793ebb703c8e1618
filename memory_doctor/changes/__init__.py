"""What a change to an agent's files has removed, and the findings about that."""
