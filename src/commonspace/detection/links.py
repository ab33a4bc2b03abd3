"""How badly each view fits the others.

Each view is reduced to its leading components, and those are predicted from the other views' by
ridge regression. The residual counts in the directions that can be predicted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.axes import leading_vectors
from commonspace.core.rows import squared_lengths
from commonspace.core.stored import Key, Matrix, Tensor
from commonspace.detection.precision import Precision

_MOST_COMPONENTS = 20  # for one view
_MOST_IN_ALL = 400
_WHITENING_RIDGE = 0.1
_LEAST_DISAGREEMENT = 0.02
_FOLDS = 5


def _components(rows: np.ndarray, count: int) -> np.ndarray:
    """(columns, count): the leading directions of weighted `rows`, nearly whitened."""
    factor = Precision.of(rows, 0).factor[:count]
    variances = squared_lengths(factor) + 1e-12
    return factor.T / np.sqrt(variances * (variances + _WHITENING_RIDGE * variances.mean()))


def _emphasis(values: np.ndarray, residuals: np.ndarray, says: np.ndarray) -> np.ndarray:
    """The `W` of `rᵀ W r`: each direction counts by how well it is predicted, over its noise."""
    explained = (values.T * says) @ (values - residuals)
    strengths, directions = leading_vectors(explained + explained.T, len(explained))
    noise = says @ (residuals @ directions) ** 2 / says.sum()
    weights = (strengths.clip(0) / says.sum()) ** 2 / (noise + _LEAST_DISAGREEMENT) + 1e-9
    return (directions * weights / weights.sum()) @ directions.T


@dataclass(frozen=True)
class Links:
    components: Annotated[list[Matrix], Key("components")]  # for each view, (columns, components)
    precision: Annotated[Matrix, Key("precision")]  # of all views' components, with the ridge
    # For each view, `_emphasis` without each fold of the training rows, and last with them all.
    emphases: Annotated[list[Tensor], Key("emphases")]

    @classmethod
    def fit(cls, rows: np.ndarray, says: np.ndarray, views: Sequence[np.ndarray]) -> Self:
        """`rows` are in random order, and have no gaps."""
        count = max(1, min(_MOST_COMPONENTS, len(rows) // 4, _MOST_IN_ALL // len(views)))
        weighted = rows * np.sqrt(says)[:, None]
        components = [_components(weighted[:, own], count) for own in views]
        F = np.hstack([weighted[:, own] @ B for own, B in zip(views, components, strict=True)])
        ridge = 0.05 + 0.3 * F.shape[1] / len(F)
        links = cls(components, np.linalg.inv(F.T @ F + ridge * np.eye(F.shape[1])), [])
        folds = np.arange(len(rows)) % _FOLDS
        for values, residuals in links._residuals(rows, views, says):
            others = [says * (folds != fold) for fold in range(_FOLDS + 1)]
            links.emphases.append(np.array([_emphasis(values, residuals, own) for own in others]))
        return links

    def _residuals(
        self, rows: np.ndarray, views: Sequence[np.ndarray], says: np.ndarray | None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each view's components, and their residuals. One inverse holds every regression."""
        parts = [rows[:, own] @ B for own, B in zip(views, self.components, strict=True)]
        F = np.hstack(parts)
        pulls, start, found = F @ self.precision, 0, []
        leverages = np.einsum("ij,ij->i", pulls, F)
        for values in parts:
            own = slice(start, start := start + values.shape[1])
            residuals = pulls[:, own] @ np.linalg.inv(self.precision[own, own])
            if says is not None:
                by_others = leverages - np.einsum("ij,ij->i", pulls[:, own], residuals)
                residuals /= np.maximum(1 - says * by_others, 1e-3)[:, None]
            found.append((values, residuals))
        return found

    def misfits(
        self,
        rows: np.ndarray,
        views: Sequence[np.ndarray],
        own: np.ndarray | None,
        says: np.ndarray,
    ) -> np.ndarray:
        """(rows, views). Training rows give their numbers as `own`, and are left out."""
        found = self._residuals(rows, views, None if own is None else says[own])
        misfits = np.empty((len(rows), len(views)))
        for m, (_, residuals) in enumerate(found):
            *by_fold, whole = self.emphases[m]
            if own is None:
                weighed = residuals @ whole
            else:
                weighed = np.empty(residuals.shape)
                for fold, emphasis in enumerate(by_fold):
                    members = own % len(by_fold) == fold
                    weighed[members] = residuals[members] @ emphasis
            misfits[:, m] = np.einsum("ij,ij->i", weighed, residuals)
        return misfits
