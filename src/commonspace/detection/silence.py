"""Detect silent sensors: frozen ones, which repeat one value, and dead ones, which give none.

A sensor counts as silent once it has done so for far longer than it ever did in training.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key
from commonspace.detection.history import History

_FACTOR, _MARGIN = 3, 10
# A sensor that kept one value for over a tenth of the training, or for over 1,000 rows, is one that
# rests in normal use. It never counts as frozen.
_AT_REST, _LONG_REST = 0.1, 1000
_NEVER = 2**62


def _runs(readings: np.ndarray, history: History) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows since each cell's sensor last changed, and since it last gave a reading.

    Both counts continue across gaps, so that short recordings do not hide a silence.
    """
    held = history.held("readings", readings)
    unchanged = history.run_lengths("unchanged", held[:, 1:] == held[:, :-1])
    return unchanged, history.run_lengths("empty", np.isnan(readings))


def longest_allowed(longest_seen: np.ndarray) -> np.ndarray:
    """Return for how many rows a sensor may be silent, given its longest silence in training."""
    return np.asarray(_FACTOR * longest_seen + _MARGIN)


def dead_for(readings: np.ndarray, most_empty: np.ndarray, history: History) -> np.ndarray:
    """Return for how many rows each cell's sensor has been dead, or 0, as (sensors, rows)."""
    empty = history.run_lengths("empty", np.isnan(readings))
    return np.asarray((empty > most_empty[:, None]) * empty)


@dataclass(frozen=True)
class Silence:
    """For how many rows each sensor may stay unchanged, or empty, before it counts as silent."""

    most_unchanged: Annotated[Integers, Key("most_unchanged")]
    most_empty: Annotated[Integers, Key("most_empty")]

    @classmethod
    def fit(cls, readings: np.ndarray) -> Self:
        """Fit on training readings of shape (sensors, rows)."""
        unchanged, empty = (lengths.max(axis=1) for lengths in _runs(readings, History()))
        rests = unchanged > min(_AT_REST * readings.shape[1], _LONG_REST)
        return cls(np.where(rests, _NEVER, longest_allowed(unchanged)), longest_allowed(empty))

    def __call__(self, readings: np.ndarray, history: History) -> tuple[np.ndarray, np.ndarray]:
        """Return for how many rows each cell's sensor has been frozen, and dead, or else 0."""
        unchanged, empty = _runs(readings, history)
        is_dead = empty > self.most_empty[:, None]
        # Empty rows are forward-filled, so they look unchanged. They must not count as frozen.
        is_frozen = (unchanged - empty > self.most_unchanged[:, None]) & ~is_dead
        return is_frozen * (unchanged + 1), is_dead * empty
