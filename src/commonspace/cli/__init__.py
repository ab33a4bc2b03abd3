"""The `commonspace` command."""
