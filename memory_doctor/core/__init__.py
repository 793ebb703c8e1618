"""What hosts, checks and reports pass to one another: agents, sources, problems, steps and facts."""
