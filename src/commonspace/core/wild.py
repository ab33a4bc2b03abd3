"""Wild values: fill codes such as -9999, and readings that lie far from all the others."""

import re
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Vector

HUGE = 1e20
MANY_VALUES = 20

# The fill values that loggers write for "no reading": a run of nines, or an integer type's limit.
_FILL_CODE = re.compile(r"-99(\.9+)?|-?9{3,}(\.9+)?|-?3276[78]|65535|-?214748364[78]|4294967295")
_LEAST_CODE = 99
_OUTER_VALUES = 3
# A wild value lies this many widths from the other readings. It must be very isolated among few
# distinct values, which may be the states of a switch, and in a view that has heavy tails.
_ISOLATED, _VERY_ISOLATED = 10, 200
_WILD_SHARE = 0.03  # of a column's values at each end, and of a view's rows
_SAMPLE_ROWS = 500


def _is_fill_code(value: float) -> bool:
    return abs(value) >= HUGE or bool(_FILL_CODE.fullmatch(f"{value:.10g}"))


def valid_values(
    distinct: np.ndarray, outer_share: float = 0.0, isolation: float = _ISOLATED
) -> np.ndarray:
    """Return a column's sorted distinct values, without the wild ones at either end.

    A well-known code is wild if it would more than double the range. Any other value must lie very
    far out and be large in magnitude. So 0, which a machine at rest reads, is never wild. At each
    end, three distinct values may be wild, or `outer_share` of them if that is more.
    """
    ends = {*distinct[:_OUTER_VALUES].tolist(), *distinct[-_OUTER_VALUES:].tolist()}
    if codes := [value for value in ends if _is_fill_code(value)]:
        rest = distinct[~np.isin(distinct, codes)]
        if len(rest):
            low, high = rest[0], rest[-1]
            distinct = distinct[(distinct >= 2 * low - high) & (distinct <= 2 * high - low)]
    outer = max(_OUTER_VALUES, int(outer_share * len(distinct)))
    if (outer := min(outer, (len(distinct) - 2) // 2)) < 1:
        return distinct
    low, high = distinct[outer], distinct[-1 - outer]
    factor = isolation if len(distinct) >= MANY_VALUES else _VERY_ISOLATED
    jumps = np.flatnonzero(np.diff(distinct) > factor * (high - low))
    is_large = np.abs(distinct) > 2 * max(abs(low), abs(high))
    start = max((i + 1 for i in jumps if i < outer and is_large[i]), default=0)
    stop = min((i + 1 for i in jumps if i >= outer and is_large[i + 1]), default=None)
    return distinct[start:stop]


def valid_range(values: np.ndarray, isolation: float = _ISOLATED) -> tuple[float, float]:
    """Return the least and the greatest of the values that are not wild."""
    valid = valid_values(np.unique(values), _WILD_SHARE, isolation)
    return float(valid[0]), float(valid[-1])


def _suspect_columns(rows: np.ndarray) -> np.ndarray:
    """Return the few columns that could hold a wild value, so that the rest need not be sorted."""
    sample = np.sort(rows[:: max(1, len(rows) // _SAMPLE_ROWS)], axis=0)
    bulk = sample[-1 - len(sample) // 5] - sample[len(sample) // 5]
    ends = np.array([rows.min(axis=0), rows.max(axis=0)])
    is_suspect = ends[1] - ends[0] > _ISOLATED * bulk
    # A code can be common enough to be part of the bulk.
    for end, column in np.argwhere(np.abs(ends) >= _LEAST_CODE):
        is_suspect[column] |= _is_fill_code(ends[end, column])
    return np.flatnonzero(is_suspect)


@dataclass(frozen=True)
class WildValues:
    """The columns that held wild values in training, and how to tell those from readings."""

    columns: Annotated[Integers, Key("columns")]
    # Beyond these limits a value is wild. Each is halfway to the nearest wild value, or infinite.
    low: Annotated[Vector, Key("low")]
    high: Annotated[Vector, Key("high")]
    medians: Annotated[Vector, Key("medians")]  # of the valid values

    @classmethod
    def find(cls, rows: np.ndarray) -> Self | None:
        """Return None if the rows have no wild value."""
        suspects = _suspect_columns(rows)
        wild = cls._among(rows, suspects, _ISOLATED)
        if wild and wild._is_wild(rows).any(axis=1).sum() > max(1, _WILD_SHARE * len(rows)):
            # New rows will have such values too, so they belong to the scale.
            return cls._among(rows, wild.columns, _VERY_ISOLATED)
        return wild

    @classmethod
    def _among(cls, rows: np.ndarray, columns: np.ndarray, isolation: float) -> Self | None:
        found = []
        for column in columns:
            values = rows[:, column]
            low, high = valid_range(values, isolation)
            is_below, is_above = values < low, values > high
            if is_below.any() or is_above.any():
                below = values[is_below].max(initial=-np.inf)
                above = values[is_above].min(initial=np.inf)
                median = np.median(values[~is_below & ~is_above])
                found.append((column, (low + below) / 2, (high + above) / 2, median))
        return cls(*map(np.array, zip(*found, strict=True))) if found else None

    def _is_wild(self, rows: np.ndarray) -> np.ndarray:
        values = rows[:, self.columns]
        return (values < self.low) | (values > self.high)

    def replaced(self, rows: np.ndarray) -> np.ndarray:
        """Return a copy of the rows in which each wild value is its column's median."""
        tame = rows.copy()
        tame[:, self.columns] = np.where(self._is_wild(rows), self.medians, rows[:, self.columns])
        return tame
