"""What a model hands to the incident finder for some consecutive rows.

There is one track for each column of the model's table, and a last one for the machine as a whole.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from commonspace.detection.history import History

MACHINE = -1
FADING = 0.0007
"""The share by which the memory of a distance shrinks with each row. It halves in 1,000 rows."""
LEAST_DELAY = 64
"""For so many rows a distance is not yet remembered, so that a fault does not excuse itself."""

_NEW, _SUDDEN = 1.2, 2.0  # times as far out as recent readings
_LEAST_GROSS_STRENGTH = 3.0
_MOST_GROSS_STRENGTH = 9.0


class Level(IntEnum):
    CALM = 0
    OFF = 1  # enough to prolong an episode
    STRONG = 2  # enough to begin one, which may be a repeat
    NEW = 3  # stronger than the track's recent rows explain
    SUDDEN = 4  # new within a few rows, so a further fault even during an episode


class Cause(IntEnum):
    MODEL = 0
    GROSS = 1
    FROZEN = 2
    DEAD = 3


@dataclass(frozen=True)
class Evidence:
    """The arrays have the shape (tracks, rows)."""

    levels: np.ndarray
    causes: np.ndarray
    strengths: np.ndarray  # 1 is the threshold for an alert.
    lengths: np.ndarray  # of the shortest window that shows the fault
    since_start: np.ndarray  # how many rows earlier the fault began, by this row's evidence
    since_end: np.ndarray  # and how many rows earlier it was last surely there
    suspects: np.ndarray  # (rows,) the column most to blame for the machine's track
    # From positions in the chunk to the readings and the expected values, each (rows, sensors).
    values: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

    @classmethod
    def blank(
        cls,
        n_columns: int,
        suspects: np.ndarray,
        values: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    ) -> Self:
        shape = n_columns + 1, len(suspects)
        levels, causes = np.zeros((2, *shape), np.int8)
        strengths = np.zeros(shape, np.float32)
        lengths, since_start, since_end = np.zeros((3, *shape), np.int32)
        return cls(levels, causes, strengths, lengths, since_start, since_end, suspects, values)

    def add_lasting(self, durations: np.ndarray, cause: Cause) -> None:
        """Add faults that have lasted for so many rows up to each cell, or else 0."""
        if durations.any():
            cells = np.nonzero(durations)
            self._add(cells, cause, Level.NEW if cause is Cause.DEAD else Level.STRONG, 1.0)
            self.since_start[cells] = durations[cells] - 1

    def add_gross(self, excess: np.ndarray, history: History) -> None:
        """Add the readings whose `Ranges.excess` is above 1."""
        delayed = history.with_earlier("excess", excess.astype(np.float32), LEAST_DELAY)
        recent = history.fading_maximum("recent excess", delayed[:, :-LEAST_DELAY], 1 - FADING)
        if (is_gross := excess > 1).any():
            cells = np.nonzero(is_gross)
            strength = _LEAST_GROSS_STRENGTH + np.log10(excess[cells])
            is_further = [excess[cells] > factor * recent[cells] for factor in (_SUDDEN, _NEW)]
            levels = np.select(is_further, [Level.SUDDEN, Level.NEW], Level.STRONG)
            self._add(cells, Cause.GROSS, levels, np.minimum(strength, _MOST_GROSS_STRENGTH))

    def _add(self, cells: tuple[np.ndarray, ...], cause: Cause, level: Any, strength: Any) -> None:
        self.levels[cells] = np.maximum(self.levels[cells], level)
        self.strengths[cells] = np.maximum(self.strengths[cells], strength)
        self.causes[cells], self.lengths[cells] = cause, 1
        self.since_start[cells] = self.since_end[cells] = 0
