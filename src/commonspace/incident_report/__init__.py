"""A `Review` in words and as an HTML page. Nothing here calls a model, or judges a row."""
