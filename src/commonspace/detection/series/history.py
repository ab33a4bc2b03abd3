"""What a series remembers of its earlier rows, and where it forgets them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

_GAP = 10  # median steps


@dataclass
class History:
    """The state of each filter, by name. Rows give the same results in chunks of any size."""

    states: dict[str, np.ndarray] = field(default_factory=dict)

    def smoothed(self, name: str, values: np.ndarray, span: int, start: Any = 0.0) -> np.ndarray:
        """The exponential mean, in which the newest row weighs `1 / span`."""
        kept = 1 - 1 / span
        state = self.states.get(name, kept * (start + np.zeros((1, *values.shape[1:]))))
        means, self.states[name] = lfilter([1 / span], [1, -kept], values, axis=0, zi=state)
        return np.asarray(means)

    def with_earlier(self, name: str, values: np.ndarray, count: int) -> np.ndarray:
        """The values after the `count` rows before them, which are NaN if there were none."""
        earlier = self.states.get(name, np.full((count, values.shape[1]), np.nan))
        joined = np.vstack([earlier, values])
        self.states[name] = joined[-count:].copy()
        return joined

    def held(self, name: str, values: np.ndarray) -> np.ndarray:
        """Each column's latest reading: before the first row, and then at every row."""
        joined = self.with_earlier(name, values, 1)
        if (missing := np.isnan(joined)).any():
            latest = np.maximum.accumulate(~missing * np.arange(len(joined))[:, None])
            joined = np.take_along_axis(joined, latest, axis=0)
            self.states[name] = joined[-1:].copy()
        return joined

    def run_lengths(self, name: str, holds: np.ndarray) -> np.ndarray:
        """For how many rows in a row each column of the mask has been true."""
        numbers = np.arange(1, len(holds) + 1)[:, None]
        before = self.states.get(name, np.zeros(holds.shape[1], int))
        lengths = numbers - np.maximum.accumulate(np.where(holds, -before, numbers))
        self.states[name] = lengths[-1].copy()
        return np.asarray(lengths)


def seconds_of(X: Any) -> np.ndarray | None:
    """The rows' times, if `X` has a `DatetimeIndex`."""
    if not isinstance(X, pd.DataFrame) or not isinstance(X.index, pd.DatetimeIndex):
        return None
    if X.index.hasnans:
        raise ValueError(f"Row {X.index.isna().argmax()} has no time.")
    return np.asarray(X.index.values.astype("datetime64[us]").astype(np.int64) / 1e6)


def usual_step(seconds: np.ndarray | None) -> float | None:
    steps = np.diff(seconds) if seconds is not None else np.empty(0)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else None


def restarts(
    n_rows: int, seconds: np.ndarray | None, step: float | None, previous: float = np.nan
) -> np.ndarray:
    """Whether each row's time lies far from that of the row before it."""
    if seconds is None or step is None:
        return np.zeros(n_rows, bool)
    return np.abs(np.diff(seconds, prepend=previous)) > _GAP * step


def stretches(starts: np.ndarray) -> list[slice]:
    """The runs of rows between restarts."""
    cuts = [0, *(np.flatnonzero(starts[1:]) + 1).tolist(), len(starts)]
    return list(map(slice, cuts, cuts[1:]))
