"""The SupCFA problem: one linear classifier, and the projections that it works on."""
