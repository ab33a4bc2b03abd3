"""Sensors that repeat one value, or give none, for far longer than they did in training."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key
from commonspace.detection.series.history import History

_FACTOR, _MARGIN = 3, 10
_AT_REST = 0.1  # A sensor that kept one value for this share of the training may do so for ever.
_NEVER = 2**62


def _runs(values: np.ndarray, history: History) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the rows since its sensor last changed, and since it last gave a reading."""
    held = history.held("readings", values)
    unchanged = history.run_lengths("unchanged", held[1:] == held[:-1])
    return unchanged, history.run_lengths("empty", np.isnan(values))


@dataclass(frozen=True)
class Silence:
    most_unchanged: Annotated[Integers, Key("most_unchanged")]
    most_empty: Annotated[Integers, Key("most_empty")]

    @classmethod
    def fit(cls, values: np.ndarray, parts: list[slice]) -> Self:
        runs = [np.max(_runs(values[part], History()), axis=1) for part in parts]
        unchanged, empty = np.max(runs, axis=0)
        rests = unchanged > _AT_REST * max(part.stop - part.start for part in parts)
        return cls(
            np.where(rests, _NEVER, _FACTOR * unchanged + _MARGIN), _FACTOR * empty + _MARGIN
        )

    def __call__(self, values: np.ndarray, history: History) -> dict[str, np.ndarray]:
        """By kind, for how many rows each cell's sensor has been silent; 0 while that is normal."""
        unchanged, empty = _runs(values, history)
        is_dead = empty > self.most_empty
        # A dead sensor's last reading is no frozen one.
        is_frozen = (unchanged - empty > self.most_unchanged) & ~is_dead
        return {"frozen": is_frozen * (unchanged + 1), "dead": is_dead * empty}


def ends_of(lengths: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The last row of each silence, its column and its length."""
    is_last = lengths > 0
    is_last[:-1] &= lengths[1:] <= lengths[:-1]
    for row, column in np.argwhere(is_last).tolist():
        yield row, column, int(lengths[row, column])
