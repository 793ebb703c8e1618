"""Finds a user's words in an agent's files, and says what becomes of the lines that hold them."""
