"""Recording results in MLflow."""
