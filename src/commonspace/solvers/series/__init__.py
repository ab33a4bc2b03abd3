"""Compiled loops over time series. Every array has one line for each sensor, and time runs last."""
