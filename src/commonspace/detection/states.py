"""Sensors whose normal readings fall into separate states.

Among many columns, a row's neighbours come from both sides of one column's gap, and their mean
bridges it. So each such column is also judged by itself.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Matrix

_LEAST_GAP = 0.25  # of the column's deviation
_LEAST_STEPS = 3.5  # of a coarse sensor, whose levels are no states
_LEAST_SHARE = 0.03  # of the rows, and at least `_LEAST_ROWS`, make a state
_LEAST_ROWS = 8
_LEAST_SEPARATION = 3.0  # deviations from either state is where their gap begins
_MOST_INSIDE = 0.005  # of the rows may lie there
_LEAST_DEVIATION = 0.05  # of the distance between them, for states that are single values
_QUANTILES = np.array([0.023, 0.5, 0.977])


def _strays(n_rows: int) -> int:
    """One more than the stray readings that may lie in a gap without closing it."""
    return 1 + n_rows // 400


def _cuts(ordered: np.ndarray, n_columns: int) -> list[int]:
    """Where a sorted column parts into states."""
    # Among many columns, a few rows of some column stand apart by chance.
    least = max(_LEAST_ROWS, int(2 * math.log2(n_columns)), int(_LEAST_SHARE * len(ordered)))
    strays = _strays(len(ordered))
    widths, cuts = ordered[strays:] - ordered[:-strays], [0, len(ordered)]
    wide = np.flatnonzero(widths > _LEAST_GAP)
    wide = wide[(wide >= least - strays) & (wide < len(ordered) - least)]
    if len(wide) and len(steps := np.diff(np.unique(ordered))) > 1:
        wide = wide[widths[wide] > _LEAST_STEPS * np.median(steps)]
    for start in wide[np.argsort(-widths[wide], kind="stable")]:
        cut = start + 1 + np.diff(ordered[start : start + strays + 1]).argmax()
        if all(abs(cut - other) >= least for other in cuts):
            cuts.append(cut)
    return sorted(cuts)


@dataclass(frozen=True)
class Gaps:
    """The empty stretches between neighbouring states."""

    columns: Annotated[Integers, Key("columns")]  # (gaps,)
    centres: Annotated[Matrix, Key("centres")]  # (gaps, 2) those of the states on either side
    deviations: Annotated[Matrix, Key("deviations")]  # (gaps, 2)

    @classmethod
    def fit(cls, scaled: np.ndarray) -> Self:
        columns, centres, deviations = [], [], []
        by_column = np.sort(scaled.T, axis=1)
        # Most columns have no wide step away from their ends, and need no closer look.
        inner = np.diff(by_column[:, _LEAST_ROWS - 1 : 1 - _LEAST_ROWS], axis=1)
        for column in np.flatnonzero((inner > _LEAST_GAP / _strays(len(scaled))).any(axis=1)):
            ordered = by_column[column, : np.count_nonzero(~np.isnan(by_column[column]))]
            if len(cuts := _cuts(ordered, len(by_column))) < 3:
                continue
            states = []
            for start, stop in itertools.pairwise(cuts):
                # These quantiles of a Gaussian lie two deviations from its middle.
                low, middle, high = ordered[start + ((stop - start) * _QUANTILES).astype(int)]
                states.append((middle, (high - low) / 4))
            for pair in itertools.pairwise(states):
                middles, spreads = np.transpose(pair)
                distance = middles[1] - middles[0]
                spreads = np.maximum(spreads, _LEAST_DEVIATION * distance)
                ends = middles + _LEAST_SEPARATION * spreads * [1, -1]
                inside = np.diff(ordered.searchsorted(ends))[0]
                if ends[0] < ends[1] and inside <= 1 + _MOST_INSIDE * len(ordered):
                    columns.append(column)
                    centres.append(middles)
                    deviations.append(spreads)
        return cls(np.array(columns, int), *(np.reshape(a, (-1, 2)) for a in (centres, deviations)))

    def _distances(self, scaled: np.ndarray, gap: int) -> np.ndarray:
        """(2, rows): from the state below and from that above. Both are positive in the gap."""
        offsets = scaled[:, self.columns[gap]] - self.centres[gap, :, None]
        return offsets / (self.deviations[gap] * [1, -1])[:, None]

    def depths(self, scaled: np.ndarray) -> np.ndarray:
        """Each reading's distance from the nearer state, in its deviations; 0 outside the gaps."""
        depths = np.zeros(scaled.shape)
        for gap, column in enumerate(self.columns):
            depths[:, column] = np.fmax(depths[:, column], self._distances(scaled, gap).min(axis=0))
        return depths

    def avoid(self, scaled: np.ndarray) -> None:
        """Move each value that lies deep in a gap to the nearer state."""
        for gap, column in enumerate(self.columns):
            distances = self._distances(scaled, gap)
            is_deep = distances.min(axis=0) > _LEAST_SEPARATION
            scaled[is_deep, column] = self.centres[gap, distances[:, is_deep].argmin(axis=0)]
