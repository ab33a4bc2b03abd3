"""What people type and see: `commonspace`, `python -m run`, the terminal and MLflow."""
