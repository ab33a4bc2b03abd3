"""All that a detector makes of some rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Review:
    """What `Detector.review` and `Monitor.review` return. It unpacks as `rows, incidents`.

    Parameters
    ----------
    rows : pandas.DataFrame of shape (n_samples, 5)
        As from `assess`.
    incidents : pandas.DataFrame
        As from `incidents`.
    hindsight : pandas.Series of shape (n_samples,)
        Higher is more normal, as with the rows' `score`. A `Monitor`'s may use later rows, and so
        places a fault better. It ranks the rows, and is no probability.
    gaps : pandas.DataFrame of shape (n_gaps, 2)
        The last row before each leap in time, as `start`, and the first after it, as `end`.
    expected : pandas.DataFrame of shape (n_samples, n_sensors), or None
        A `Monitor`'s expected value for each reading. A `Detector` gives them only on request.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Monitor
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> X[900:920, 2] += 30
    >>> review = Monitor().fit(X[:700]).review(X[700:])
    >>> review.healthy
    False
    >>> review.incidents[["start", "end", "sensor"]]
       start  end  sensor
    0    200  219       2
    """

    rows: pd.DataFrame
    incidents: pd.DataFrame
    hindsight: pd.Series
    gaps: pd.DataFrame
    expected: pd.DataFrame | None

    @property
    def healthy(self) -> bool:
        """Whether there is no incident."""
        return self.incidents.empty

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.rows, self.incidents))

    def __getitem__(self, position: int) -> pd.DataFrame:
        return (self.rows, self.incidents)[position]
