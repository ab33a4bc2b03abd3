"""What is known of each row besides its readings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from commonspace.detection.timing import seconds_of

NO_UNIT, NEW_UNIT = np.nan, -1.0
UTC_OFFSETS = "utc_offsets"
"""The key of a frame's `attrs` under which `read_recordings` notes the file's own clock."""


@dataclass(frozen=True)
class Context:
    """Each array has a value for every row."""

    local_seconds: np.ndarray  # since 1970 by the local clock; NaN without dates
    units: np.ndarray  # the number of the row's unit among those of training
    elapsed: np.ndarray  # see `Pace.elapsed`

    WIDTH = 3

    @classmethod
    def of_columns(cls, table: np.ndarray) -> Self:
        """Take the last columns of a monitor's sample."""
        return cls(*table[:, -cls.WIDTH :].T)

    def as_columns(self) -> np.ndarray:
        return np.column_stack([self.local_seconds, self.units, self.elapsed])

    def __getitem__(self, rows: slice) -> Context:
        return Context(self.local_seconds[rows], self.units[rows], self.elapsed[rows])


def local_seconds_of(X: Any) -> np.ndarray:
    """Return the rows' times by the local clock, which people and machines follow."""
    if getattr(getattr(X, "index", None), "dtype", np.dtype(int)).kind != "M":
        return np.full(len(X), np.nan)
    seconds = seconds_of(X)
    assert seconds is not None
    if changes := X.attrs.get(UTC_OFFSETS):  # pairs of a time and the minutes ahead from then on
        starts, minutes = np.transpose(changes)
        return np.asarray(
            seconds + 60 * minutes[(starts.searchsorted(seconds, "right") - 1).clip(0)]
        )
    return np.asarray(X.index.tz_localize(None).as_unit("us").asi8 / 1e6)
