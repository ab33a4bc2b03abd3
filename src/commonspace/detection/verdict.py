"""What a model says of some rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from commonspace.core.views import Views
from commonspace.detection.layout import Layout

_CERTAIN_BLAME = 100.0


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

    def of_rows(self, rows: slice) -> Verdict:
        """A part that shares this one's memory."""
        if self.by_view is None or self.by_column is None:
            return Verdict(self.scores[rows], None, None)
        return Verdict(self.scores[rows], self.by_view[rows], self.by_column[rows])

    def put(self, rows: slice | np.ndarray, part: Verdict) -> None:
        self.scores[rows] = part.scores
        if self.by_view is not None and self.by_column is not None:
            self.by_view[rows], self.by_column[rows] = part.by_view, part.by_column

    def most_to_blame(self, views: Views) -> tuple[np.ndarray, np.ndarray]:
        """Each row's worst view, and the position in `X` of its worst column or, if unknown, -1."""
        assert self.by_view is not None
        worst_views = np.nan_to_num(self.by_view, nan=-np.inf).argmax(axis=1)
        positions = np.full(len(worst_views), -1)
        if self.by_column is not None:
            for view, columns in enumerate(views.columns):
                blame = np.fmax(self.by_column[worst_views == view][:, columns], -np.inf)
                positions[worst_views == view] = columns[blame.argmax(axis=1)]
        return worst_views, positions

    def overrule(self, strengths: np.ndarray, layout: Layout, least_p_value: float) -> None:
        """Make the rows alarm at any rate where a cell's strength is above 1, and blame that cell.

        `strengths` has the shape of the layout's table.
        """
        rows = np.flatnonzero((strengths > 1).any(axis=1))
        if not len(rows):
            return
        sizes = np.where(strengths[rows] > 1, np.log1p(strengths[rows]), 0)
        self.scores[rows] = np.fmin(self.scores[rows], np.log10(least_p_value)) - sizes.max(axis=1)
        if self.by_view is not None and self.by_column is not None:
            blame = layout.in_columns_of_X(sizes, self.by_column.shape[1])
            worst = [np.fmax.reduce(blame[:, columns], axis=1) for columns in layout.views.columns]
            for known, added in (self.by_column, blame), (self.by_view, np.column_stack(worst)):
                highest = np.fmax.reduce(known[rows], axis=1, keepdims=True, initial=0)
                known[rows] = np.where(added > 0, highest + _CERTAIN_BLAME + added, known[rows])
