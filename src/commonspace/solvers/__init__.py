"""Numerical cores: arrays in, arrays out, with no knowledge of estimators."""
