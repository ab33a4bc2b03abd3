"""People's tables, saved models, and writing files safely."""
