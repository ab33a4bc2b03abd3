"""What a model hands to the incident finder for some consecutive rows.

There is one track for each column of the model's table, and a last one for the machine as a whole.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from commonspace.detection.history import History

MACHINE = -1
FADING = 0.0007
"""The share by which the memory of a distance shrinks with each row. It halves in 1,000 rows."""

_FURTHER = 1.3  # times as far out as recent readings, for a gross one to be new
_LEAP_ROWS, _LEAP_WIDTHS = 4, 0.25  # A leap doubles the excess within these, and adds these.
_LEAST_GROSS_STRENGTH = 3.0
_MOST_GROSS_STRENGTH = 9.0
_ABSURD = 30.0  # widths. Such a reading, like a fill value, excuses no lesser fault after it.
ABSURD_STRENGTH = _LEAST_GROSS_STRENGTH + math.log10(_ABSURD)


class Level(IntEnum):
    CALM = 0
    OFF = 1  # enough to prolong an episode
    STRONG = 2  # enough to begin one, which may be a repeat
    NEW = 3  # stronger than the track's recent rows explain
    SUDDEN = 4  # new within a few rows, so it is no late effect of another track's fault
    LEAP = 5  # sudden and far further out, so a further fault even during an episode


class Cause(IntEnum):
    MODEL = 0
    RESIDUAL = 1  # alone, which another sensor's fault can disturb
    STAY = 2
    GROSS = 3
    FROZEN = 4
    DEAD = 5


@dataclass(frozen=True)
class Evidence:
    """The arrays have the shape (tracks, rows)."""

    levels: np.ndarray
    causes: np.ndarray
    strengths: np.ndarray  # 1 is the threshold for an alert.
    weights: np.ndarray  # how much each cell counts in naming and describing its incident
    lengths: np.ndarray  # of the shortest window that shows the fault
    since_start: np.ndarray  # how many rows earlier the fault began, by this row's evidence
    since_end: np.ndarray  # and how many rows earlier it was last surely there
    suspects: np.ndarray  # (rows,) the column most to blame for the machine's track
    readings: np.ndarray  # (rows, sensors)
    expected: np.ndarray  # (rows, sensors)

    @classmethod
    def blank(
        cls, n_columns: int, suspects: np.ndarray, readings: np.ndarray, expected: np.ndarray
    ) -> Self:
        shape = n_columns + 1, len(suspects)
        levels, causes = np.zeros((2, *shape), np.int8)
        strengths, weights = np.zeros((2, *shape), np.float32)
        lengths, since_start, since_end = np.zeros((3, *shape), np.int32)
        tracks = levels, causes, strengths, weights, lengths, since_start, since_end
        return cls(*tracks, suspects, readings, expected)

    def add_lasting(self, cause: Cause, durations: np.ndarray) -> None:
        """Add faults that have lasted for so many rows up to each cell, or else 0."""
        if durations.any():
            cells = np.nonzero(durations)
            level = Level.NEW if cause is Cause.DEAD else Level.STRONG
            self.levels[cells] = np.maximum(self.levels[cells], level)
            self._add(
                cells, cause, np.maximum(self.strengths[cells], 1), weight=1 / durations[cells]
            )
            self.since_start[cells] = durations[cells] - 1

    def add_excess(self, excess: np.ndarray, history: History) -> None:
        """Add the readings whose `Ranges.excess` is gross, and mark the leaps among all."""
        excess = excess.astype(np.float32)
        is_absurd = excess > _ABSURD
        recent = np.where(
            is_absurd,
            history.faded_maximum("excess", excess, _LEAP_ROWS, 1 - FADING),
            history.faded_maximum("lesser excess", excess * ~is_absurd, _LEAP_ROWS, 1 - FADING),
        )
        if (is_gross := excess > 1).any():
            cells = np.nonzero(is_gross)
            is_new = excess[cells] > _FURTHER * recent[cells]
            self.levels[cells] = np.where(is_new, Level.NEW, Level.STRONG)
            strength = _LEAST_GROSS_STRENGTH + np.log10(excess[cells])
            strength = np.minimum(strength, _MOST_GROSS_STRENGTH)
            self._add(cells, Cause.GROSS, strength, weight=strength)
        levels = self.levels[: len(excess)]
        is_leap = (excess > 2 * recent + _LEAP_WIDTHS) & (levels >= Level.NEW)
        levels[is_leap] = Level.LEAP

    def _add(self, cells: tuple[np.ndarray, ...], cause: Cause, strength: Any, weight: Any) -> None:
        self.strengths[cells] = strength
        self.weights[cells] += weight
        self.causes[cells], self.lengths[cells] = cause, 1
        self.since_start[cells] = self.since_end[cells] = 0
