"""What a detector remembers of earlier rows, so that they give the same results in any chunks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from commonspace.solvers.series import filters


@dataclass
class History:
    """The state of each filter, by name. Values have the shape (sensors, rows)."""

    n_rows: int = 0  # before the present chunk
    last_time: float = np.nan  # in seconds
    states: dict[Any, np.ndarray] = field(default_factory=dict)

    def _state(self, name: Any, shape: Any, start: Any) -> np.ndarray:
        if name not in self.states:
            self.states[name] = np.full(shape, start)
        return self.states[name]

    def with_earlier(self, name: Any, values: np.ndarray, count: int) -> np.ndarray:
        """The values after the `count` before them, which are NaN if there were none."""
        earlier = self._state(name, (len(values), count), values.dtype.type(np.nan))
        joined = np.empty((len(values), count + values.shape[1]), values.dtype)
        joined[:, :count], joined[:, count:] = earlier, values
        earlier[:] = joined[:, values.shape[1] :]
        return joined

    def held(self, name: str, values: np.ndarray) -> np.ndarray:
        """Each sensor's latest value: before the first row, and then at every row."""
        joined = self.with_earlier(name, values, 1)
        for sensor in np.flatnonzero(np.isnan(values).any(axis=1)):
            is_known = ~np.isnan(joined[sensor])
            latest = np.maximum.accumulate(is_known * np.arange(len(is_known)))
            joined[sensor] = joined[sensor, latest]
        self.states[name][:, 0] = joined[:, -1]
        return joined

    def running_sum(self, name: str, values: np.ndarray) -> np.ndarray:
        before = self._state(name, len(values), 0.0)
        sums = before[:, None] + np.cumsum(values, axis=1)
        before[:] = sums[:, -1]
        return np.asarray(sums)

    def run_lengths(self, name: str, holds: np.ndarray) -> np.ndarray:
        """For how many rows in a row the mask has been true."""
        lengths = np.empty(holds.shape, np.int64)
        filters.run_lengths(np.ascontiguousarray(holds), self._state(name, len(holds), 0), lengths)
        return lengths

    def faded_maximum(self, name: Any, values: np.ndarray, delay: int, kept: float) -> np.ndarray:
        """The greatest value at least `delay` steps ago, times `kept` for each further step."""
        delayed = self.with_earlier((name, "delayed"), values, delay)[:, :-delay].copy()
        greatest, state = np.empty_like(delayed), self._state((name, "faded"), len(values), 0.0)
        filters.fading_maximum(delayed, kept, state, greatest)
        return greatest

    def cusum(
        self, name: str, steps: np.ndarray, ceilings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cumulative sum, kept between 0 and a ceiling, and the rows since it was last 0."""
        sums, ages = np.empty(steps.shape), np.empty(steps.shape, np.int64)
        state = self._state(name, (len(steps), 2), 0.0)
        filters.cusum(np.ascontiguousarray(steps), ceilings, state, sums, ages)
        return sums, ages

    def moving_level(self, name: str, values: np.ndarray, span: float) -> np.ndarray:
        """The exponential mean of the values before each row, from 0 on and passing over NaN."""
        levels, state = np.empty(values.shape), self._state(name, len(values), 0.0)
        filters.moving_level(np.ascontiguousarray(values), span, state, levels)
        return levels
