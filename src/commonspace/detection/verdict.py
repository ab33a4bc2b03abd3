"""What a model says of some rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Verdict:
    """Blame is higher where the fault more likely lies, and NaN for what a row lacks."""

    scores: np.ndarray  # (rows,) log10 of the p-value, carried on below the least possible one
    by_view: np.ndarray | None  # (rows, views)
    by_column: np.ndarray | None  # (rows, columns of X); NaN too for those that are in no view

    @classmethod
    def blank(cls, n_rows: int, n_views: int, n_columns: int, blame: bool) -> Self:
        """One to fill in with `put`."""
        if not blame:
            return cls(np.empty(n_rows), None, None)
        return cls(np.empty(n_rows), np.empty((n_rows, n_views)), np.empty((n_rows, n_columns)))

    def of_rows(self, rows: slice) -> "Verdict":
        """A part that shares this one's memory."""
        if self.by_view is None or self.by_column is None:
            return Verdict(self.scores[rows], None, None)
        return Verdict(self.scores[rows], self.by_view[rows], self.by_column[rows])

    def put(self, rows: slice | np.ndarray, part: "Verdict") -> None:
        self.scores[rows] = part.scores
        if self.by_view is not None and self.by_column is not None:
            self.by_view[rows], self.by_column[rows] = part.by_view, part.by_column
