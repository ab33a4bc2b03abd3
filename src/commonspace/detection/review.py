"""All that a detector makes of some rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.incidents.table import ROW_COLUMNS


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


def gaps_of(is_after_gap: np.ndarray) -> pd.DataFrame:
    ends = np.flatnonzero(is_after_gap)
    return pd.DataFrame({"start": ends - 1, "end": ends})


def joined(
    reviews: Mapping[tuple[int, Any], Review], index: pd.Index | None, positions: bool
) -> Review:
    """One review from those of several recordings, each under its first row and its label."""
    all_incidents, all_gaps = [], []
    for (first_row, label), review in reviews.items():
        moved = review.incidents[ROW_COLUMNS] + first_row
        all_incidents.append(review.incidents.assign(**moved, recording=label))
        all_gaps.append(review.gaps + first_row)
    # An empty table would blur the types of the others' columns.
    incidents = pd.concat([table for table in all_incidents if len(table)] or all_incidents[:1])
    incidents, gaps = incidents.reset_index(drop=True), pd.concat(all_gaps, ignore_index=True)
    if index is not None and not positions:
        incidents = incidents.assign(**{name: index[incidents[name]] for name in ROW_COLUMNS})
        gaps = gaps.assign(**{name: index[gaps[name]] for name in gaps})

    def stacked(name: str) -> Any:
        parts = [getattr(review, name) for review in reviews.values()]
        return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=index is None)

    has_expected = all(review.expected is not None for review in reviews.values())
    expected = stacked("expected") if has_expected else None
    return Review(stacked("rows"), incidents, stacked("hindsight"), gaps, expected)
