"""Holds today's code to what release 0.1.0 (commit c072d82) offered and stored.

The files in recorded/ were written by that release, through record.py. When a test here fails, mend the
product: recording again with newer code would only hide the break.
"""
