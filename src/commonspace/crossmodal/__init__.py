"""Classifying and retrieving across views: CFA and SupCFA."""
