"""One folder for each family of methods: its task, baselines, evaluation and tables."""
