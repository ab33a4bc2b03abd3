"""The link term, which measures how badly each view is predicted by the other views.

Each view is reduced to its leading principal components, and those are predicted from the other
views' components by ridge regression. The residual is then weighted towards the directions that the
regression predicts well, because an error in any other direction is only noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.axes import leading_vectors
from commonspace.core.rows import squared_lengths
from commonspace.core.stored import Key, Matrix, Tensor
from commonspace.detection.precision import Precision

_MAX_COMPONENTS = 20  # for one view
_MAX_TOTAL_COMPONENTS = 400
_WHITENING_RIDGE = 0.1
_NOISE_FLOOR = 0.02
_FOLDS = 5


def _components(rows: np.ndarray, count: int) -> np.ndarray:
    """Return the projection (columns, count) on the nearly whitened principal components."""
    factor = Precision.of(rows, 0).factor[:count]
    variances = squared_lengths(factor) + 1e-12
    return factor.T / np.sqrt(variances * (variances + _WHITENING_RIDGE * variances.mean()))


def _error_metric(values: np.ndarray, residuals: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return the matrix `W` that turns a residual `r` into the error `rᵀ W r`.

    A direction gets more weight the more of its variance the regression explains, and less weight
    the larger its residual variance is.
    """
    explained = (values.T * row_weights) @ (values - residuals)
    strengths, directions = leading_vectors(explained + explained.T, len(explained))
    noise = row_weights @ (residuals @ directions) ** 2 / row_weights.sum()
    weights = (strengths.clip(0) / row_weights.sum()) ** 2 / (noise + _NOISE_FLOOR) + 1e-9
    return (directions * weights / weights.sum()) @ directions.T


@dataclass(frozen=True)
class Links:
    """The ridge regressions of each view on all the other views."""

    components: Annotated[list[Matrix], Key("components")]  # for each view, (columns, components)
    # The inverse of the ridge-regularised second moment of all views' components.
    precision: Annotated[Matrix, Key("precision")]
    # For each view, one `_error_metric` fitted without each fold of the training rows, followed by
    # one fitted on all of them.
    metrics: Annotated[list[Tensor], Key("emphases")]

    @classmethod
    def fit(cls, rows: np.ndarray, row_weights: np.ndarray, views: Sequence[np.ndarray]) -> Self:
        """Fit on `rows` that are in random order and have no empty cells."""
        count = max(1, min(_MAX_COMPONENTS, len(rows) // 4, _MAX_TOTAL_COMPONENTS // len(views)))
        weighted = rows * np.sqrt(row_weights)[:, None]
        components = [_components(weighted[:, view], count) for view in views]
        F = np.hstack([weighted[:, view] @ B for view, B in zip(views, components, strict=True)])
        ridge = 0.05 + 0.3 * F.shape[1] / len(F)
        links = cls(components, np.linalg.inv(F.T @ F + ridge * np.eye(F.shape[1])), [])
        folds = np.arange(len(rows)) % _FOLDS
        for values, residuals in links._residuals(rows, views, row_weights):
            fold_weights = [row_weights * (folds != fold) for fold in range(_FOLDS + 1)]
            links.metrics.append(
                np.array([_error_metric(values, residuals, w) for w in fold_weights])
            )
        return links

    def _residuals(
        self, rows: np.ndarray, views: Sequence[np.ndarray], row_weights: np.ndarray | None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each view's components, and their residuals from the regression on the others.

        With `F` the components (rows, components) and `P` their precision matrix, a view's
        residuals are its block of `F P` times the inverse of its block of `P`. So one inverse
        serves every regression. Given the training rows' `row_weights`, the residuals are divided
        by one minus the leverage, which makes them leave-one-out residuals.
        """
        parts = [rows[:, view] @ B for view, B in zip(views, self.components, strict=True)]
        F = np.hstack(parts)
        FP, start, results = F @ self.precision, 0, []
        leverages = np.einsum("ij,ij->i", FP, F)
        for values in parts:
            block = slice(start, start := start + values.shape[1])
            residuals = FP[:, block] @ np.linalg.inv(self.precision[block, block])
            if row_weights is not None:
                leverages_of_others = leverages - np.einsum("ij,ij->i", FP[:, block], residuals)
                residuals /= np.maximum(1 - row_weights * leverages_of_others, 1e-3)[:, None]
            results.append((values, residuals))
        return results

    def errors(
        self,
        rows: np.ndarray,
        views: Sequence[np.ndarray],
        training_indices: np.ndarray | None,
        row_weights: np.ndarray,
    ) -> np.ndarray:
        """Return the weighted squared prediction errors, with the shape (rows, views).

        For training rows, pass their `training_indices`. Each is then left out of the regression,
        and its fold is left out of the error metric.
        """
        found = self._residuals(
            rows, views, None if training_indices is None else row_weights[training_indices]
        )
        errors = np.empty((len(rows), len(views)))
        for m, (_, residuals) in enumerate(found):
            *by_fold, whole = self.metrics[m]
            if training_indices is None:
                weighted = residuals @ whole
            else:
                weighted = np.empty(residuals.shape)
                for fold, metric in enumerate(by_fold):
                    members = training_indices % len(by_fold) == fold
                    weighted[members] = residuals[members] @ metric
            errors[:, m] = np.einsum("ij,ij->i", weighted, residuals)
        return errors
