"""What a model says of some rows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Verdict:
    """Blame is higher where the fault more likely lies, and NaN for what a row lacks."""

    scores: np.ndarray  # (rows,) log10 of the p-value, carried on below the least possible one
    by_view: np.ndarray | None  # (rows, views)
    by_column: np.ndarray | None  # (rows, columns of X); NaN too for those that are in no view
