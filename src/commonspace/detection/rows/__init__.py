"""Judging each row by itself, against its nearest neighbours among normal rows."""
