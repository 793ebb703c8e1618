"""Holds today's code to what the releases stored, and to what the last one's user docs show.

Each folder in recorded/ was written by the commit that names it, through record.py. When a test here fails, mend
the product: recording again with newer code would only hide the break. What the docs never showed may change.
"""
