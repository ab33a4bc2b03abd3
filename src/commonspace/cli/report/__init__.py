"""The HTML report of `commonspace score`."""
