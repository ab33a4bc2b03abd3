"""The runner: splits, search, resuming and workers. It knows no estimator."""
