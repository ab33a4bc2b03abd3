"""The evidence of faults that a model passes to the incident finder, for one chunk of rows.

Evidence is kept by track. There is one track for each column of the model's table, and a last one
for the machine as a whole.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from commonspace.detection.history import History

MACHINE = -1
"""The index of the machine's track."""

STRIDES_PER_WINDOW = 8
"""Windows of one length end `length // STRIDES_PER_WINDOW` rows apart, or at every row if short."""

FADING = 0.0007
"""The share by which a remembered distance decays with each row. It halves in 1,000 rows."""

# A gross reading is new if its excess over the range is this many times the recent excess.
_FURTHER = 1.3
# A leap is an excess above twice the recent one plus _LEAP_WIDTHS widths of the range. The recent
# excess leaves out the last _LEAP_ROWS rows.
_LEAP_ROWS, _LEAP_WIDTHS = 4, 0.25
_LEAST_GROSS_STRENGTH = 3.0
_MOST_GROSS_STRENGTH = 9.0
# A reading this many widths outside the range is likely a fill value. It is left out of the recent
# excess that smaller ones are compared with, so that a real fault after it still counts as new.
_ABSURD = 30.0
ABSURD_STRENGTH = _LEAST_GROSS_STRENGTH + math.log10(_ABSURD)


class Level(IntEnum):
    """How strong and how new a cell's evidence is. This decides what the finder does with it."""

    CALM = 0  # no evidence
    OFF = 1  # enough to prolong an episode
    STRONG = 2  # enough to begin one, which may be a repeat
    NEW = 3  # stronger than the track's recent rows explain
    SUDDEN = 4  # new within a few rows, so it is no late effect of another track's fault
    LEAP = 5  # sudden and far further out, so a further fault even during an episode


class Cause(IntEnum):
    """The test that a cell's evidence comes from. The order matters, as causes are compared."""

    MODEL = 0  # the distances of windows, or the p-values of rows
    RESIDUAL = 1  # the residual alone, which another sensor's fault can also disturb
    STAY = 2  # a long stay just outside the training range
    GROSS = 3  # a reading outside the training range by more than its width
    FROZEN = 4  # one value, repeated for too long
    DEAD = 5  # no value for too long


@dataclass(frozen=True)
class Evidence:
    """The evidence for each track and row. Arrays have the shape (tracks, rows) unless noted."""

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
        """Return an `Evidence` in which every cell is calm, to be filled in place."""
        shape = n_columns + 1, len(suspects)
        levels, causes = np.zeros((2, *shape), np.int8)
        strengths, weights = np.zeros((2, *shape), np.float32)
        lengths, since_start, since_end = np.zeros((3, *shape), np.int32)
        tracks = levels, causes, strengths, weights, lengths, since_start, since_end
        return cls(*tracks, suspects, readings, expected)

    def add_lasting(self, cause: Cause, durations: np.ndarray) -> None:
        """Add lasting faults. `durations` has each cell's faulty rows so far, or 0 for no fault."""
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
