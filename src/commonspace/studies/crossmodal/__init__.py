"""The SupCFA paper's experiments."""
