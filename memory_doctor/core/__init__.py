"""The nouns that every later stage shares: agent, source, problem, code, baseline and options."""
