"""Saving and loading estimators."""
