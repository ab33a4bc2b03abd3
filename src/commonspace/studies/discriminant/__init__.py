"""Incremental MvDA against batch fits."""
