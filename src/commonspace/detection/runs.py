"""Incidents for a `Detector`: runs of rows that together are too strange for chance.

Its normal p-values are uniform. Each row adds its log-likelihood ratio for a Beta(a, 1) instead,
and by Ville's inequality such a sum reaches h from a given row with a chance under exp(-h).
"""

import math

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.detection.model import RowModel
from commonspace.detection.monitor import INCIDENT_COLUMNS
from commonspace.detection.series.accumulation import CHANCE, rises
from commonspace.detection.series.incidents import typical_pair

_A = 0.1
_MOST_DESCRIBED = 200  # rows of an incident


def strange_runs(detector: Detector, X: pd.DataFrame, assessed: pd.DataFrame) -> pd.DataFrame:
    """As `Monitor.incidents`, by position. `assessed` is `assess(X)`, NaN where unjudged."""
    scores, found = assessed["score"].to_numpy(), []
    tries = max(len(X), detector.n_normal_)
    threshold = math.log(tries / CHANCE)
    steps = np.nan_to_num(math.log(_A) - (1 - _A) * math.log(10) * scores)
    for first, last, peak in rises(np.minimum(steps, threshold + 1), threshold, threshold):
        rows = first + np.argsort(scores[first : last + 1])[: (last - first) // 2 + 1]
        rows = rows[~np.isnan(scores[rows])]
        rows = rows[:: 1 + len(rows) // _MOST_DESCRIBED]
        view, sensor = assessed.iloc[rows][["blame", "sensor"]].value_counts(dropna=False).idxmax()
        values = np.nan, np.nan
        if isinstance(detector.model_, RowModel) and X[sensor].dtype.kind == "f":
            expected = detector.expected(X.iloc[rows])[sensor].to_numpy()
            values = typical_pair(X[sensor].to_numpy()[rows], expected)
        p_value = tries * math.exp(-peak)
        found.append([first, last, last - first + 1, p_value, view, sensor, *values, "deviation"])
    return pd.DataFrame(found, columns=INCIDENT_COLUMNS)
