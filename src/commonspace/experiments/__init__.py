"""Experiments: splitting, searching, testing and recording, for every family of methods."""
