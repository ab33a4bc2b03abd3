"""Keeping cached values out of what is stored."""

from dataclasses import fields
from typing import Any


class Caching:
    """A dataclass whose `cached_property` values are neither pickled nor saved."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
