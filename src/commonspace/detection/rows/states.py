"""Sensors whose normal readings fall into separate states, such as "off" and "on".

When there are many columns, a row's neighbours come from both sides of one column's gap, so their
mean lies inside the gap and a reading there looks normal. Each such column is therefore also
checked by itself.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Matrix

_MIN_GAP = 0.25  # the narrowest gap, in standard deviations of the column
# A gap must be wider than this many quantisation steps, so that the levels of a coarse sensor are
# not taken for states.
_MIN_STEPS = 3.5
# A state must hold this share of the rows, and at least `_MIN_ROWS`.
_MIN_SHARE = 0.03
_MIN_ROWS = 8
_MIN_SEPARATION = 3.0  # a gap begins this many standard deviations from a state's centre
_MAX_SHARE_INSIDE = 0.005  # the share of the training rows that may lie inside a gap
# A state's standard deviation is at least this share of the distance to the next state. Otherwise
# it would be 0 for a state that is a single value.
_MIN_DEVIATION = 0.05
_QUANTILES = np.array([0.023, 0.5, 0.977])


def _gap_stride(n_rows: int) -> int:
    """Return over how many sorted readings a gap is measured, so that strays do not hide it."""
    return 1 + n_rows // 400


def _cuts(ordered: np.ndarray, n_columns: int) -> list[int]:
    """Return the indices at which a sorted column splits into states, including both ends."""
    # The smallest state grows with the number of columns. Among many columns, a few rows stand
    # apart in one of them by chance.
    min_size = max(_MIN_ROWS, int(2 * math.log2(n_columns)), int(_MIN_SHARE * len(ordered)))
    stride = _gap_stride(len(ordered))
    widths, cuts = ordered[stride:] - ordered[:-stride], [0, len(ordered)]
    wide = np.flatnonzero(widths > _MIN_GAP)
    wide = wide[(wide >= min_size - stride) & (wide < len(ordered) - min_size)]
    if len(wide) and len(steps := np.diff(np.unique(ordered))) > 1:
        wide = wide[widths[wide] > _MIN_STEPS * np.median(steps)]
    for start in wide[np.argsort(-widths[wide], kind="stable")]:
        cut = start + 1 + np.diff(ordered[start : start + stride + 1]).argmax()
        if all(abs(cut - other) >= min_size for other in cuts):
            cuts.append(cut)
    return sorted(cuts)


@dataclass(frozen=True)
class Gaps:
    """The empty intervals between neighbouring states."""

    columns: Annotated[Integers, Key("columns")]  # (gaps,)
    centres: Annotated[Matrix, Key("centres")]  # (gaps, 2) of the states below and above
    deviations: Annotated[Matrix, Key("deviations")]  # (gaps, 2) their standard deviations

    @classmethod
    def fit(cls, scaled: np.ndarray) -> Self:
        columns, centres, deviations = [], [], []
        by_column = np.sort(scaled.T, axis=1)
        # Only columns with a wide step away from their ends are examined, which skips most of them.
        inner = np.diff(by_column[:, _MIN_ROWS - 1 : 1 - _MIN_ROWS], axis=1)
        for column in np.flatnonzero((inner > _MIN_GAP / _gap_stride(len(scaled))).any(axis=1)):
            ordered = by_column[column, : np.count_nonzero(~np.isnan(by_column[column]))]
            if len(cuts := _cuts(ordered, len(by_column))) < 3:
                continue
            states = []
            for start, stop in itertools.pairwise(cuts):
                # For a Gaussian, the outer quantiles lie two standard deviations from the median.
                low, middle, high = ordered[start + ((stop - start) * _QUANTILES).astype(int)]
                states.append((middle, (high - low) / 4))
            for pair in itertools.pairwise(states):
                middles, spreads = np.transpose(pair)
                distance = middles[1] - middles[0]
                spreads = np.maximum(spreads, _MIN_DEVIATION * distance)
                ends = middles + _MIN_SEPARATION * spreads * [1, -1]
                inside = np.diff(ordered.searchsorted(ends))[0]
                if ends[0] < ends[1] and inside <= 1 + _MAX_SHARE_INSIDE * len(ordered):
                    columns.append(column)
                    centres.append(middles)
                    deviations.append(spreads)
        return cls(np.array(columns, int), *(np.reshape(a, (-1, 2)) for a in (centres, deviations)))

    def _distances(self, scaled: np.ndarray, gap: int) -> np.ndarray:
        """Return the distances (2, rows) from the states below and above, positive in the gap."""
        offsets = scaled[:, self.columns[gap]] - self.centres[gap, :, None]
        return offsets / (self.deviations[gap] * [1, -1])[:, None]

    def depths(self, scaled: np.ndarray) -> np.ndarray:
        """Return each reading's z-score from the nearer state, or 0 if it is not between two."""
        depths = np.zeros(scaled.shape)
        for gap, column in enumerate(self.columns):
            depths[:, column] = np.fmax(depths[:, column], self._distances(scaled, gap).min(axis=0))
        return depths

    def snap_to_states(self, scaled: np.ndarray) -> None:
        """Move each value that lies deep in a gap to the centre of the nearer state, in place."""
        for gap, column in enumerate(self.columns):
            distances = self._distances(scaled, gap)
            is_deep = distances.min(axis=0) > _MIN_SEPARATION
            scaled[is_deep, column] = self.centres[gap, distances[:, is_deep].argmin(axis=0)]
