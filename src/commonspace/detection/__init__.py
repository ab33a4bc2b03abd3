"""Anomaly detection from normal rows alone, at a known false-alarm rate."""
