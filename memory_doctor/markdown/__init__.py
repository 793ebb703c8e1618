"""The structure of a Markdown text: one parse, and one outline."""
