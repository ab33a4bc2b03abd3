"""What `score` found, as the summary, the output files and the report all take it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.io.tables.clock import Clock


@dataclass(frozen=True)
class Scored:
    """All rows are in time order. Several recordings follow one another."""

    source: str  # the files' names
    detector: Detector  # or a Monitor
    table: pd.DataFrame  # what the detector was given; it has a DatetimeIndex if there is a clock
    # `score`, `p_value`, `alarm`, `blame`, `empty_cells` and `sensor`, by position. A row with no
    # measurement has no score, and only alarms have a `blame` and a `sensor`.
    scores: pd.DataFrame
    # The columns of `Monitor.incidents`, worst first. Its rows are the times as typed, or
    # else the file's row numbers; `first` and `last` are positions, both included.
    incidents: pd.DataFrame
    clock: Clock | None  # its times may restart where a recording does
    starts: list[int]  # the position of each recording's first row
    row_numbers: np.ndarray  # as the person sees them in the file
    carried: pd.DataFrame  # the columns that are in no view
    expected: pd.DataFrame | None  # as in `Review`
