"""Data sets: downloading them, and reading them into one form."""
