"""The state that a detector carries between chunks, so that results do not depend on chunk size."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from commonspace.solvers.series import filters


@dataclass
class History:
    """Filters along time that keep their state from one chunk of rows to the next.

    Each filter's state is stored under the `name` that the caller gives. A call advances that
    state, so each name is used once for each chunk. Values have the shape (sensors, rows).
    """

    n_rows: int = 0  # before the present chunk
    last_time: float = np.nan  # in seconds
    states: dict[Any, np.ndarray] = field(default_factory=dict)

    def _state(self, name: Any, shape: Any, start: Any) -> np.ndarray:
        if name not in self.states:
            self.states[name] = np.full(shape, start)
        return self.states[name]

    def state(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Return an array that the caller keeps up to date. It is NaN at first."""
        return self._state(name, shape, np.nan)

    def with_earlier(self, name: Any, values: np.ndarray, count: int) -> np.ndarray:
        """Prepend the previous `count` rows to the values, or NaN where there were none."""
        earlier = self._state(name, (len(values), count), values.dtype.type(np.nan))
        joined = np.empty((len(values), count + values.shape[1]), values.dtype)
        joined[:, :count], joined[:, count:] = earlier, values
        earlier[:] = joined[:, values.shape[1] :]
        return joined

    def held(self, name: str, values: np.ndarray) -> np.ndarray:
        """Forward-fill empty cells, and prepend each sensor's last value before this chunk."""
        joined = self.with_earlier(name, values, 1)
        for sensor in np.flatnonzero(np.isnan(values).any(axis=1)):
            is_known = ~np.isnan(joined[sensor])
            latest = np.maximum.accumulate(is_known * np.arange(len(is_known)))
            joined[sensor] = joined[sensor, latest]
        self.states[name][:, 0] = joined[:, -1]
        return joined

    def running_sum(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return the cumulative sum, continued from the previous chunk."""
        before = self._state(name, len(values), 0.0)
        sums = before[:, None] + np.cumsum(values, axis=1)
        before[:] = sums[:, -1]
        return np.asarray(sums)

    def run_lengths(self, name: str, holds: np.ndarray) -> np.ndarray:
        """Return for how many consecutive rows the mask has been true, up to each row."""
        lengths = np.empty(holds.shape, np.int64)
        filters.run_lengths(np.ascontiguousarray(holds), self._state(name, len(holds), 0), lengths)
        return lengths

    def faded_maximum(self, name: Any, values: np.ndarray, delay: int, kept: float) -> np.ndarray:
        """Return the decaying maximum of the values that are at least `delay` steps old.

        A value is multiplied by `kept` for each step beyond that delay.
        """
        delayed = self.with_earlier((name, "delayed"), values, delay)[:, :-delay].copy()
        greatest, state = np.empty_like(delayed), self._state((name, "faded"), len(values), 0.0)
        filters.fading_maximum(delayed, kept, state, greatest)
        return greatest

    def cusum(
        self, name: str, steps: np.ndarray, ceilings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the CUSUM, kept between 0 and a ceiling, and the rows since it was last 0."""
        sums, ages = np.empty(steps.shape), np.empty(steps.shape, np.int64)
        state = self._state(name, (len(steps), 2), 0.0)
        filters.cusum(np.ascontiguousarray(steps), ceilings, state, sums, ages)
        return sums, ages

    def moving_level(self, name: str, values: np.ndarray, span: float) -> np.ndarray:
        """Return the exponential moving average before each row. It starts at 0 and skips NaN."""
        levels, state = np.empty(values.shape), self._state(name, len(values), 0.0)
        filters.moving_level(np.ascontiguousarray(values), span, state, levels)
        return levels
