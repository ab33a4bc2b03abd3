"""The manual as a site: the README, `docs/`, the reports that they cite, and an API reference."""
