"""Tyran: the `.tyran` folder of a repository, with its journals, policies and knowledge."""
