"""The folders that `python -m run` writes: their files, their model, and comparisons of them."""
