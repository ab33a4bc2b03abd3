"""Describing one class: SVDD and its subspace and multi-view forms."""
