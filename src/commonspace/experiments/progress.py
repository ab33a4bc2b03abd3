"""How the runner tells whoever is watching what it is doing."""

from collections.abc import Iterator
from typing import Protocol


class Progress(Protocol):
    def say(self, message: str) -> None:
        """Show one line."""

    def track[Item](self, items: Iterator[Item], total: int, title: str) -> Iterator[Item]:
        """Pass `items` through, showing how many of `total` are done."""


class Silent:
    """`Progress` that shows nothing."""

    def say(self, message: str) -> None:
        pass

    def track[Item](self, items: Iterator[Item], total: int, title: str) -> Iterator[Item]:
        return items
