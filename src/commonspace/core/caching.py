"""Keeping cached values out of pickles."""

from dataclasses import fields
from typing import Any


class Caching:
    """A dataclass whose `cached_property` values are not pickled."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
