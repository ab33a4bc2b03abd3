"""Judging rows by the rows before them."""
